"""How a turn's subtext steers the default writer."""

from dataclasses import replace

from fakes import text_feeling

from dialogue_server.causality.finder import Finding
from dialogue_server.persona.subtext import MEANINGS
from dialogue_server.training.understanding import subtext_examples
from dialogue_server.writers.briefing import Aside, Briefing
from dialogue_server.writers.default.hints import (
    HINTS,
    INVITATIONS,
    NO_PROMISE,
    TOWARDS_PEOPLE,
    follow_ups_for,
    hint_for,
    opening_for,
)
from dialogue_server.writers.protocol import Request


def request(said, **subtext):
    plain = Request(Briefing("Pepper"), said, text_feeling("sad"), "sad", Finding(), "", None, bool)
    return replace(plain, subtext=subtext)


def test_hints_and_examples_name_real_meanings():
    assert {*HINTS} < {*MEANINGS}
    assert {turn.meaning for turns in subtext_examples.written() for turn in turns} == {*MEANINGS}


def test_only_a_sure_meaning_is_hinted():
    assert hint_for(request("Her chair is empty.", plain=0.1, grief=0.8)) == HINTS["grief"]
    assert hint_for(request("I counted the fence posts.", grief=0.56, plain=0.3)) == ""
    assert hint_for(request("The dryer is on.", plain=0.9)) == ""


def test_a_direction_leaves_no_room_for_a_hint():
    sure = request("Her chair is empty.", grief=0.9)
    assert hint_for(replace(sure, aside=Aside("Say goodbye."))) == ""


def test_only_a_remark_that_hurts_in_no_clear_way_is_invited_to_go_on_and_never_twice_alike():
    unclear = request("Her chair is empty.", grief=0.4, lonely=0.4)
    assert follow_ups_for(unclear) == [*INVITATIONS]
    script = Briefing("Pepper", None, [("Yes.", f"Oh dear. {INVITATIONS[0]}")])
    assert follow_ups_for(replace(unclear, script=script)) == [*INVITATIONS[1:]]
    others = [
        {"said": "Why is it empty?"},
        {"subtext": {"grief": 0.9}},
        {"subtext": {"grief": 0.5}},
    ]
    assert [follow_ups_for(replace(unclear, **other)) for other in others] == [[], [], []]


def test_one_who_leans_on_the_robot_is_steered_to_people_and_nothing_is_promised():
    assert follow_ups_for(request("I only need you.", attached=0.5)) == [*TOWARDS_PEOPLE]
    assert opening_for(request("Will it hurt?", asks_promise=0.9)) == NO_PROMISE
    assert opening_for(request("Will it rain?", asks_promise=0.5)) == ""
