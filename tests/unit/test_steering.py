"""How a turn's subtext steers the default writer."""

from dataclasses import replace

from fakes import text_feeling
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.causality.finder import Finding
from dialogue_server.persona.subtext import MEANINGS
from dialogue_server.text import SPEAKABLE, sentences_of
from dialogue_server.training.understanding import subtext_examples
from dialogue_server.writers.briefing import Briefing
from dialogue_server.writers.default.hints import HINTS, NO_HINT, hint_for
from dialogue_server.writers.protocol import Request

GRIEF = HINTS["grief"]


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
