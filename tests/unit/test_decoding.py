import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.agent.clause_decoder import ClauseDecoder, Drafter
from dialogue_server.agent.decoding import Vocabulary
from dialogue_server.agent.runtime import Context, Output
from dialogue_server.writers.filter import WHEN_NOTHING_WILL_DO, ReplyFilter


class Parrot:
    """A language model that knows a few replies, and prefers the first."""

    def __init__(self, *replies, confidence=30):
        self.confidence = confidence
        pieces = [[*re.findall(r" ?\w+| ?[^\w ]", " " + reply), "\n"] for reply in replies]
        self.texts = sorted({piece for reply in pieces for piece in reply})
        self.replies = [[self.texts.index(piece) for piece in reply] for reply in pieces]
        self.asked = 0

    def __call__(self, so_far):
        self.asked += 1
        logits = np.zeros(len(self.texts))
        logits[0] = 0.5  # the end of the line
        for rank, reply in enumerate(reversed(self.replies), 1):
            if reply[: len(so_far)] == so_far:
                logits[reply[len(so_far)]] = self.confidence + rank
        return logits

    def write(self, earlier=(), emotion="sad", allows=lambda clause: True, apt="", drafts=3):
        vocabulary = Vocabulary(self.texts, 0)
        drafter = Drafter(self, lambda reply: 9.0 * vocabulary.text(reply).endswith(apt), drafts)
        guard = ReplyFilter(list(earlier), emotion, allows)
        return guard.apply(ClauseDecoder(vocabulary, drafter, guard.accepts).clauses())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oh, no. What now? I see.", ["Oh, no.", "What now?"]),
        ("That is so hard, and unfair", ["That is so hard,", "and unfair."]),
        ("Ask Dr. Lee about 3.5 days!", ["Ask Dr. Lee about 3.5 days!"]),
        ("One. Two. Three.", ["One.", "Two."]),
        ("Well done! Well done.", ["Well done!"]),
        ("Just say 'no.'", ["Just say 'no.'"]),
        ("Well... okay,", ["Well...", "okay."]),
        ("Good. **Bold** \U0001f600", ["Good."]),
    ],
)
def test_a_reply_is_cut_into_speakable_clauses(text, expected):
    assert list(Parrot(text).write()) == expected


def test_a_clause_leaves_before_the_next_is_written():
    model = Parrot("I am sorry. What was his name?")
    assert next(model.write()) == "I am sorry."
    assert model.asked == 5


def test_a_refused_clause_is_written_again():
    model = Parrot("Hooray. Why?", "Poor you. Drink up.", "Poor you. Who helps?")
    written = model.write(allows=lambda clause: clause not in ("Hooray.", "Drink up."))
    assert list(written) == ["Poor you.", "Who helps?"]


@pytest.mark.parametrize(
    ("confidence", "drafts", "expected"), [(0, 3, "Poor"), (0, 1, "That"), (30, 3, "That")]
)
def test_the_head_chooses_among_drafts_when_the_model_is_unsure(confidence, drafts, expected):
    replies = "That is a lot of work to take in and do.", "Poor you and your dog."
    model = Parrot(*replies, confidence=confidence)
    assert next(model.write(apt="dog.", drafts=drafts)).startswith(expected)


def test_a_long_rival_is_given_up_once_a_first_clause_will_do():
    rival = "Poor you " + " ".join(f"w{number}" for number in range(30)) + " dog."
    model = Parrot("That is a lot.", rival, confidence=0)
    assert next(model.write(apt="dog.")) == "That is a lot."
    assert model.asked < 30


@pytest.mark.parametrize(("confidence", "sentences"), [(0, 1), (30, 2)])
def test_a_doubtful_second_sentence_is_left_unsaid(confidence, sentences):
    model = Parrot("Poor you. I hope that you get a ticket for it.", confidence=confidence)
    assert len(list(model.write(drafts=1))) == sentences


def test_a_sentence_is_screened_whole_as_well():
    model = Parrot("If I were you, jump.")
    assert "jump." not in model.write(allows=lambda clause: clause != "If I were you, jump.")


def test_when_nothing_passes_the_fixed_words_take_turns():
    earlier = []
    for _ in WHEN_NOTHING_WILL_DO:
        earlier += Parrot("Bad.", "Worse.").write(earlier, allows=lambda clause: False)
    assert earlier == list(WHEN_NOTHING_WILL_DO)


def test_nothing_is_asked_twice_but_a_plain_question_may_get_the_same_answer():
    model = Parrot("I am a robot. How are you today?", "Poor you.")
    earlier = ["I am a robot. How are you?"]
    assert list(model.write(earlier, "neutral")) == ["I am a robot."]
    assert list(model.write(earlier, "sad")) == ["Poor you."]


@given(st.integers(0, 2**32))
def test_any_model_gives_a_short_speakable_screened_reply(seed):
    texts = ["\n", " a", " bad", " day", "s", ".", ",", "?", "!", " -", " ", "*", "^", "\\", " $"]
    rng = np.random.default_rng(seed)
    drafter = Drafter(lambda _: 9 * rng.random(len(texts)), lambda _: rng.random(), 3)
    guard = ReplyFilter([], "sad", lambda clause: "bad" not in clause)
    decoder = ClauseDecoder(Vocabulary(texts, 0), drafter, guard.accepts)
    clauses = list(guard.apply(decoder.clauses()))
    assert all(re.fullmatch(r"[\w .,!?'-]+[.,!?]", c) and "bad" not in c for c in clauses)
    assert clauses
    assert sum(not clause.endswith(",") for clause in clauses) <= 2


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
