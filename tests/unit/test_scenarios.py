"""Scenarios as people write them, and how their expectations are judged."""

import re

import pytest

from model_kit.errors import SetupError
from robot_bridge.simulator.expectation import Expectation, Seen
from robot_bridge.simulator.player import reply_misses
from robot_bridge.simulator.scenario import MISHAPS, SCENARIOS, load_scenario
from robot_bridge.simulator.traits import FAULTS


def test_the_shipped_scenarios_bring_about_every_fault():
    scenarios = [load_scenario(path) for path in SCENARIOS.glob("*.yaml")]
    assert {fault for one in scenarios for fault in one.robot.faults} == set(FAULTS)
    assert {step.fault for one in scenarios for step in one.steps} == {None, *MISHAPS}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_scenario_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "talk.yaml"
    path.write_bytes("turns:\r\n- say: No\r\n- say: Zoë\r\n- audio: a.wav\r\n".encode(encoding))
    no, name, recording = load_scenario(path).turns
    assert (no.say, name.say, recording.audio) == ("No", "Zoë", tmp_path / "a.wav")


def test_each_unmet_expectation_is_a_miss():
    turn = {"heard": "My dog died.", "reply": "Oh no.", "safety": None}
    turn |= {"behaviour": {"expression": "gentle"}, "affect": {"mismatch": False}}
    met = Expectation(
        heard="DOG\u00a0died", reply="oh", expression="gentle", safety="none", mismatch=False
    )
    unmet = Expectation(heard="cat", reply="dog", expression="calm", safety="crisis", mismatch=True)
    assert (len(met.misses(turn)), len(unmet.misses(turn))) == (0, 5)


@pytest.mark.parametrize(
    ("text", "location", "fix"),
    [
        ("turns:\n- say: Hi\n- sya: Hi", "line 3 (turns > 2 > sya)", "did you mean `say`?"),
        ("steps:\n- expect: {}", "line 2 (steps > 1)", "give either `say`, `audio`"),
        ("steps:\n- Hello", "line 2 (steps > 1)", "`key: value`"),
        ("steps:\n- fault: audio_stall", "line 2 (steps > 1 > fault)", "`audio_stalls`"),
        ("steps:\n- pause: soon", "line 2 (steps > 1 > pause)", "valid number"),
        ("steps:\n- pause: 1\n  expect: {heard: x}", "line 3", "makes no turn"),
        ("steps:\n- say: Hi\n  expect:\n    emotion: Sad", "line 4", "did you mean `sad`?"),
        ("steps:\n- say: Hi\n- touch: head\n  after: 1", "line 4", "add `during"),
        ("steps:\n- say: He said: hi", "line 2", "put quotes"),
        ("robot: {model: peper}\nsteps: [{pause: 1}]", "(robot > model)", "`pepper`"),
        ("profile: gone.yaml\nsteps: [{pause: 1}]", "line 1 (profile)", "a file beside"),
        ("about: x", "line 1", "give either a list of `steps`"),
        ("[" * 90_000, "nested", "limit of 12"),
        ("#" * 200_000, "larger", "limit of 100,000"),
        ("steps:\n- say: Zoë", "as text", "save it as UTF-8"),
        ("a: &a [*a]", "aliases", "write it out"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_in_a_scenario_names_the_place_and_the_fix(tmp_path, text, location, fix):
    path = tmp_path / "mine.yaml"
    path.write_text(text, "cp1252")
    with pytest.raises(SetupError, match=".*".join(map(re.escape, [str(path), location, fix]))):
        load_scenario(path)


SEEN = Seen(
    [
        {"kind": "say", "words": "Hello. Hello."},
        {"kind": "gesture", "name": "Gestures/Hey_1"},
        {"kind": "leds", "colour": "#ffffff"},
        {"kind": "tablet", "state": "speaking", "heard": "", "said": "Hello."},
        {"kind": "said", "cut": True},
    ],
    ["Receiving events by signals"],
    {"awake": True},
)


@pytest.mark.parametrize(
    ("key", "met", "unmet"),
    [
        ("says", "hello", "goodbye"),
        ("says_once", "hello. hello", "hello"),
        ("never_says", "goodbye", "hello"),
        ("gesture", "Hey", "Yes"),
        ("eyes", "#FFFFFF", "#000000"),
        ("tablet", "speaking", "offline"),
        ("log", "signals", "polling"),
        ("state", {"awake": "true"}, {"awake": "false"}),
        ("order", ["say", "eyes", "cut"], ["gesture", "say"]),
        ("never", "said", "cut"),
    ],
)
def test_each_expectation_of_the_robot_can_be_met_and_missed(key, met, unmet):
    assert Expectation(**{key: met}).robot_misses(SEEN) == []
    assert len(Expectation(**{key: unmet}).robot_misses(SEEN)) == 1


@pytest.mark.parametrize(
    ("says", "misses"), [(["One.", "Two."], 0), (["One."], 1), (["One.", "One.", "Two."], 1)]
)
def test_a_lost_or_repeated_clause_is_a_miss(says, misses):
    journal = [e for s in says for e in ({"kind": "say", "words": s}, {"kind": "said", "cut": 0})]
    assert len(list(reply_misses([{"reply": "One. Two."}], Seen(journal, [], {})))) == misses
