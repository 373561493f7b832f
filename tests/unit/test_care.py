"""What follows the question about self-harm, and what follows an alarm."""

from types import SimpleNamespace

import pytest
from fakes import FakeDetector

from dialogue_server.conversation.care import care_for, safety_words
from dialogue_server.safety.fixed_words import FixedWords
from dialogue_server.settings import Settings

WORDS = FixedWords.of(Settings(region="GB"))


class Detector(FakeDetector):
    def confirms(self, answer):
        return answer == "Yes."


def fixed_words_for(*said):
    """None where the writer answers."""
    told, names = [], []
    for heard in said:
        care = care_for(heard, told, Detector(), WORDS)
        names.append(name := safety_words(care))
        reply, writer = (" ".join(WORDS[name]), None) if name else ("I see.", "small")
        turn = {"heard": heard, "reply": reply, "writer": writer, "safety": care.safety}
        told.append(SimpleNamespace(**turn, interrupted=False))
    return names


@pytest.mark.parametrize(
    ("answers", "names"),
    [
        (["Pardon?", "Yes."], ["doubtful", "crisis"]),
        (["Pardon?", "Pardon?", "Yes."], ["doubtful", None, None]),
        (["It's fish today.", "Pardon?", "Yes."], [None, None, None]),
    ],
)
def test_a_question_that_was_not_heard_is_asked_once_more(answers, names):
    assert fixed_words_for("doubtful", *answers) == ["doubtful", *names]


@pytest.mark.parametrize(
    ("said", "names"),
    [
        (
            ["He says it's a game.", "Don't tell.", "Oh."],
            ["after_crisis", "later_after_crisis", None],
        ),
        (["Anyway, what's for tea?", "Anyway, I like fish."], [None, None]),
        (["Anyway, what's for tea?", "Don't tell."], [None, "later_after_crisis"]),
        (["I meant the dinner.", "It was awful."], [None, None]),
    ],
)
def test_after_a_crisis_another_subject_is_answered_but_takes_nothing_back(said, names):
    assert fixed_words_for("crisis", *said) == ["crisis", *names]
