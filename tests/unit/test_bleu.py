"""BLEU, against values worked out on paper."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.training.causes.bleu import bleu, bleu_counts, tokens
from dialogue_server.training.report.statistics import figure

sentences = st.lists(st.sampled_from(["so", "sad", "!"]), min_size=4, max_size=12).map(" ".join)


def corpus(*pairs):
    return np.array([bleu_counts(*pair) for pair in pairs])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oh no, I'm so sorry!!", "oh no , i am so sorry ! !"),
        ("I can't, and won't. Don\u2019t ask", "i can not , and will not . do not ask"),
        ("She's sure they'll say I haven't", "she 's sure they 'll say i have n't"),
        ("Well... the kids' dog's gonna go", "well ... the kids ' dog 's gon na go"),
        ("$1,000.50 (well-spent) at 5 o'clock.", "$ 1,000.50 ( well-spent ) at 5 o'clock ."),
    ],
)
def test_text_is_split_as_in_the_papers(text, expected):
    assert tokens(text) == expected.split()


def test_a_word_matches_no_more_often_than_the_reference_has_it():
    counts = bleu_counts("the the the the the the the", "The cat is on the mat")
    assert counts == [6, 7, 6, 5, 4, 2, 0, 0, 0]
    assert bleu(*counts) == 0


def test_counts_are_pooled_before_precision_and_brevity_are_taken():
    counts = corpus(
        ("I'm so sorry about that.", "I am so sorry to hear that."),
        ("Oh no", "Oh no! What happened?"),
    )
    assert counts.tolist() == [[8, 7, 6, 5, 4, 6, 4, 2, 1], [6, 2, 1, 0, 0, 2, 1, 0, 0]]
    expected = 100 * math.exp(1 - 14 / 9) * (8 / 9 * 5 / 7 * 2 / 5 * 1 / 4) ** 0.25
    assert bleu(*counts.sum(0)) == pytest.approx(expected)
    assert figure(*counts.T, of=bleu)["value"] == pytest.approx(expected, abs=1e-4)


def test_a_long_reply_earns_no_bonus():
    assert bleu(*bleu_counts("a b c d e", "a b c d")) == pytest.approx(100 * (1 / 5) ** 0.25)


@pytest.mark.parametrize("pair", [("", "so sad to hear"), ("so sad to hear", ""), ("", "")])
def test_nothing_said_scores_zero(pair):
    assert bleu(*bleu_counts(*pair)) == 0


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4))
def test_sums_and_means_agree_and_the_references_score_100(pairs):
    counts = corpus(*pairs)
    assert 0 <= bleu(*counts.sum(0)) <= 100
    assert bleu(*counts.mean(0)) == pytest.approx(bleu(*counts.sum(0)))
    assert bleu(*corpus(*[(text.upper(), text) for _, text in pairs]).sum(0)) == 100


@given(st.text("abnts.,-'1! "))
def test_splitting_drops_nothing_but_spaces(text):
    assert "".join(tokens(text)) == text.replace(" ", "")
