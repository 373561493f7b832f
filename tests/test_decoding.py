import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.agent.decoding import clauses
from dialogue_server.agent.runtime import Context, Output
from dialogue_server.agent.safety import passages


def pieces(text):
    return re.findall(r" ?\w+|[^\w ]", " " + text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oh, no. What now? I see.", ["Oh, no.", "What now?"]),
        ("That is so hard, and unfair", ["That is so hard,", "and unfair."]),
        ("Ask Dr. Lee about 3.5 days!", ["Ask Dr. Lee about 3.5 days!"]),
        ("One. Two. Three. Four.", ["One.", "Two.", "Three."]),
        ("Well done! Well done. Good.", ["Well done!"]),
        ("Well... okay,", ["Well...", "okay."]),
    ],
)
def test_a_reply_is_cut_into_speakable_clauses(text, expected):
    assert list(clauses(pieces(text))) == expected


def test_a_clause_leaves_before_the_next_is_written():
    tokens = iter(pieces("I am sorry. What was his name?"))
    assert next(clauses(tokens)) == "I am sorry."
    assert "".join(tokens) == " was his name?"


class ListCache:
    def __init__(self):
        self.held, self.fed = [], 0

    def feed(self, tokens, start, scored):
        assert len(tokens) >= max(scored, 1)
        self.held[start:] = tokens
        self.fed += len(tokens)
        return Output(np.zeros(1), np.zeros(1))


@given(st.lists(st.lists(st.integers(0, 2), min_size=2, max_size=8)), st.integers(0, 2))
def test_the_cache_always_holds_exactly_the_last_prompt(prompts, scored):
    cache = ListCache()
    context = Context(cache)
    for prompt in prompts:
        context.run(prompt, scored)
        assert cache.held == prompt


def test_a_shared_beginning_is_read_once():
    cache = ListCache()
    context = Context(cache)
    context.run([1, 2, 3, 4])
    context.run([1, 2, 3, 5, 6])
    assert cache.fed == 6


@given(st.integers(1, 300))
def test_the_crisis_detector_is_shown_every_word(count):
    words = [f"w{number}" for number in range(count)]
    assert {word for passage in passages(" ".join(words)) for word in passage.split()} == set(words)
