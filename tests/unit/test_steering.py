"""How a turn's subtext and its sources steer the default writer."""

from dataclasses import replace

import pytest
from fakes import text_feeling
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.causality.finder import Finding
from dialogue_server.persona.subtext import MEANINGS
from dialogue_server.text import SPEAKABLE, sentences_of
from dialogue_server.training.understanding import subtext_examples
from dialogue_server.writers.briefing import Briefing
from dialogue_server.writers.default.grounding import at_once, in_place_of, quote, sources_for
from dialogue_server.writers.default.hints import HINTS, NO_HINT, hint_for
from dialogue_server.writers.protocol import Request, Source

GRIEF, CAT = HINTS["grief"], "The cat is eleven years old."
HEDGE = "I'm not sure, but this may help."


def request(said, replies=(), **subtext):
    script = Briefing("Pepper", None, [("Yes.", reply) for reply in replies])
    plain = Request(script, said, text_feeling("sad"), "sad", Finding(), "", None, bool)
    return replace(plain, subtext=subtext)


def test_hints_and_examples_name_real_meanings_and_can_be_said():
    assert {*HINTS} - {*MEANINGS} == {"hurting"}
    assert {turn.meaning for turns in subtext_examples.written() for turn in turns} == {*MEANINGS}
    for text in (text for hint in HINTS.values() for text in hint.follow_ups):
        assert SPEAKABLE.fullmatch(text)
        assert len(sentences_of(text)) == 1


def test_a_doubtful_meaning_steers_nothing():
    assert hint_for(request("Her chair is empty.", grief=0.4, plain=0.3)) == NO_HINT


def test_a_turn_that_surely_hurts_is_steered_though_it_is_unclear_how():
    hint = hint_for(request("Her chair is empty.", grief=0.4, lonely=0.4))
    assert (hint.opening, hint.note) == ("", HINTS["hurting"].note)


def test_a_question_about_the_robot_is_not_answered_from_the_persons_life():
    asked = replace(request("What do you like?"), sources=[Source(CAT, 8)])
    assert sources_for(asked) == [Source(CAT, 8)]
    assert not sources_for(replace(asked, subtext={"asks_robot": 0.9}))


def test_an_opening_gives_way_to_a_note_until_it_is_fresh_again():
    used = ["You must miss her."]
    hints = [hint_for(request("Her chair.", r, grief=0.9)) for r in ([], used, [*used, *"abc"])]
    fresh, stale = (GRIEF.opening, ""), ("", GRIEF.note)
    assert [(hint.opening, hint.note) for hint in hints] == [fresh, stale, fresh]


def test_a_question_is_left_free_to_be_answered():
    hint = hint_for(request("Where do dogs go when they die?", grief=0.9))
    assert (hint.opening, hint.note, hint.follow_ups) == ("", GRIEF.note, ())


@given(st.text().filter(lambda said: "?" not in said), st.sets(st.sampled_from(GRIEF.follow_ups)))
def test_no_follow_up_comes_twice_and_the_same_words_get_the_same(said, used):
    asked = request(said, [f"Oh dear. {text}" for text in used], grief=0.9)
    assert {*hint_for(asked).follow_ups} == {*GRIEF.follow_ups} - used
    assert hint_for(asked) == hint_for(asked)


@pytest.mark.parametrize(
    ("draft", "score", "spoken"),
    [
        ("The budgie is eleven years old.", 8, [CAT]),
        ("The budgie is eleven years old.", 6, [HEDGE, CAT]),
        ("I haven't been told its age.", 8, [CAT]),
        ("I don't know.", 4, [HEDGE, CAT]),
        ("I haven't been told its age.", 2.5, []),
        ("What a lovely budgie!", 6, []),
        ("You could ask a carer.", 8, [CAT]),
    ],
)
def test_a_source_is_quoted_where_the_model_would_bend_or_deny_it(draft, score, spoken):
    sources = [Source(CAT, score), Source("Lunch is at noon.", 2)]
    assert quote(in_place_of(draft, "How old is the budgie?", sources), request("")) == spoken


def test_only_a_plain_answer_goes_without_the_model():
    assert at_once([Source(CAT, 12)]) == Source(CAT, 12)
    assert at_once([Source(CAT, 8)]) is at_once([]) is None


def test_a_quotation_is_all_said_or_not_begun():
    source = Source("On Mondays and on Fridays, the baker comes.", 12)
    assert not quote(source, replace(request(""), accepts=lambda text: text != source.quotation))
