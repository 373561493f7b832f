"""When the default writer calls a tool, and what it passes."""

import numpy as np
import pytest
from fakes import text_feeling

from dialogue_server.causality.finder import Finding
from dialogue_server.persona.tools import Tool
from dialogue_server.writers.briefing import Briefing
from dialogue_server.writers.default.calling import wanted_call
from dialogue_server.writers.default.prompt import CALL
from dialogue_server.writers.protocol import Request

DANCE, SING = (Tool(function={"name": name}) for name in ("dance", "sing"))


def request(said, tools, last_reply="Hello.", **more):
    script, feeling = Briefing("Rosie", exchanges=(("Hello.", last_reply),)), text_feeling("sad")
    return Request(script, said, feeling, "sad", Finding(), "", None, bool, tools=tools, **more)


def calls(chat, margin, asked):
    logits = margin * (np.array(chat.texts) == CALL)
    return bool(wanted_call(lambda reply: logits, chat, asked))


@pytest.mark.parametrize(
    ("name", "written", "arguments"),
    [
        ("lamp", '{"state": "on", "extra": 1}}', '{"state": "on"}'),
        ("lamp", '{"state": "dim"}}', None),
        ("lamp", '{"state": "Fully ON"}}', '{"state": "on"}'),
        ("lamp", '{"state": "not on"}}', None),
        ("lamp", "{}}", None),
        ("lamp", "[1]}", None),
        ("lamp_test", "anything", "{}"),
    ],
)
def test_a_call_has_a_declared_name_and_sound_arguments(model, name, written, arguments):
    chat, schema = model.format, {"properties": {"state": {"enum": ["on"]}}, "required": ["state"]}
    functions = [{"name": "lamp", "parameters": schema}, {"name": "lamp_test"}, {"name": "other"}]
    parts = f'{CALL}\n{{"name": "', f'{name}",', ' "arguments":', f" {written}"
    wished = [token for part in parts for token in chat.encode(part)]

    def logits_after(reply):
        return (chat.writable == wished[len(reply)]).astype(float)

    asked = request("Lamp!", [Tool(function=each) for each in functions])
    call = wanted_call(logits_after, chat, asked)
    assert (call and (call.name, call.arguments)) == (arguments and (name, arguments))


@pytest.mark.parametrize(
    ("margin", "others", "last_reply", "expected"),
    [
        (-3, 6, "Hello.", True),  # a hint that the model missed
        (-18, 4, "Hello.", True),  # however sure it is
        (3, -6, "Hello.", False),  # a mere mention
        (3, -6, "Shall I dance?", True),
        (-3, 6, "Shall I dance?", False),
    ],
)
def test_the_others_can_overrule_the_model_unless_it_asked(
    model, margin, others, last_reply, expected
):
    asked = request("York.", [DANCE], last_reply, request_odds=others, wanted={"dance": others})
    assert calls(model.format, margin, asked) == expected


def test_a_long_yes_to_its_offer_is_left_to_the_model(model):
    said, others = (
        "Oh yes please, that would be lovely.",
        {"request_odds": -6, "wanted": {"dance": -6}},
    )
    assert calls(model.format, 3, request(said, [DANCE], "Shall I dance?", **others))


def test_a_direction_is_left_to_the_model(model):
    asked = request("", [DANCE], request_odds=-9)
    assert [calls(model.format, margin, asked) for margin in (3, -3)] == [True, False]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("No, please don't dance.", False),
        ("She's asleep, so don\u2019t dance now.", False),
        ("Don't let me leave without a dance.", True),
        ("Don't suppose you could dance?", True),
        ("I don't mind if you dance.", True),
    ],
)
def test_no_call_follows_a_prohibition(model, said, expected):
    asked = request(said, [DANCE], request_odds=2, wanted={"dance": 2})
    assert calls(model.format, 2, asked) == expected


@pytest.mark.parametrize(
    ("wanted", "called"),
    [
        ({"dance": 5.5, "sing": 6}, "dance"),
        ({"dance": -2, "sing": 6}, "sing"),
        ({"sing": 6}, "sing"),
    ],
)
def test_the_model_chooses_among_the_tools_that_the_reader_finds_wanted(model, wanted, called):
    chat, asked = model.format, request("Go on.", [DANCE, SING], request_odds=9, wanted=wanted)
    logits = (chat.writable == chat.encode("dance")[0]).astype(float)
    assert wanted_call(lambda reply: logits, chat, asked).name == called
