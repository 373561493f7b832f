"""The written examples for causes, and how the held-out ones are judged."""

import pytest

from dialogue_server.causality.clauses import Words
from dialogue_server.causality.explanation import Cause
from dialogue_server.training.causes.subjects import SETS, is_on_top
from dialogue_server.training.written import written_lines


def causes_in(pattern):
    marked = (line.partition("[")[2].partition("]")[0] for line in written_lines(pattern))
    return {tuple(Words(text).plain) for text in marked}


@pytest.mark.parametrize("name", SETS)
def test_each_held_out_conversation_marks_one_cause_in_the_turn_that_its_set_says(name):
    for example in written_lines(f"held_out/{name}_*"):
        turns = example.split(" | ")
        (marked,) = (number for number, turn in enumerate(turns) if "[" in turn)
        assert (len(turns) % 2, marked % 2) == (1, 0), example
        assert (marked == len(turns) - 1) == (name == "subject_changes"), example


@pytest.mark.parametrize("name", SETS)
def test_no_held_out_cause_is_trained_on(name):
    texts = (text for line in written_lines("causes/*") for text in line.split(" | "))
    trained = {tuple(Words(text).plain) for text in texts} | causes_in("causes/news")
    assert not causes_in(f"held_out/{name}_*") & trained


@pytest.mark.parametrize(
    ("top", "right"),
    [([("I fell", 2)], True), ([("I'm cross", 2)], False), ([("I fell", 1)], False), ([], False)],
)
def test_only_the_marked_words_of_the_marked_turn_are_right(top, right):
    causes = [Cause(text=text, turn=turn, score=1) for text, turn in top]
    assert is_on_top(lambda *_: causes, "I fell. | Oh. | I'm cross. [I fell].") == right
