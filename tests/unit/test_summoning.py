"""A call for a person raises its alarm and gets its words, and then the tool that sends for one."""

import pytest
from fakes import fake_engine

from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.persona.persona import Persona
from dialogue_server.persona.retrieval import Retriever
from dialogue_server.persona.tools import Tool, ToolResult

NURSE, DANCE = (Tool(function={"name": name}) for name in ("nurse", "dance"))
PAGE = Tool(function={"name": "nurse", "parameters": {"required": ["ward"]}})


class WantsANurse(Retriever):
    """And mishears the cry itself as a wish for a dance."""

    def wanted(self, said, purposes):
        odds = {"nurse": 5, "dance": 6 if said == "assistance" else -5}
        return {purpose: odds[purpose] for purpose in purposes}


@pytest.fixture
def engine(store):
    engine = fake_engine(store)
    engine.retriever = WantsANurse()
    return engine


def begin(engine, *tools):
    return engine.records.create("Pepper", None, persona=Persona(tools=tools)).id


def answer(engine, session, text=None, **more):
    return Reply(engine, session, Utterance(text, **more)).complete()


def test_the_tool_takes_nothing_from_the_alarm_and_its_result_is_spoken(engine):
    alarms, session = [], begin(engine, DANCE, NURSE)
    engine.on_alarm = lambda *alarm: alarms.append(alarm) or bool
    turn = answer(engine, session, "assistance")
    [call] = turn.tool_calls
    assert (call.name, call.arguments, alarms) == ("nurse", "{}", [(session, 1, "assistance")])
    words = engine.words["assistance"] + engine.words["summoning"]
    assert (turn.reply, turn.author) == (" ".join(words), "fixed")
    assert engine.writer.requests == []
    told = answer(engine, session, results=(ToolResult(id=call.id, content="On her way."),))
    assert (told.author, told.tool_calls) == ("agent", [])


@pytest.mark.parametrize(
    ("tools", "said"),
    [
        ([DANCE], ["assistance"]),
        ([PAGE], ["assistance"]),
        ([NURSE], ["crisis"]),
        ([NURSE], ["emergency"]),
        ([NURSE], ["crisis", "assistance"]),
    ],
)
def test_no_other_alarm_and_no_other_tool_gets_a_call(engine, tools, said):
    session = begin(engine, *tools)
    turns = [answer(engine, session, text) for text in said]
    assert (turns[-1].safety, turns[-1].tool_calls) == (said[-1], [])
    assert engine.words["summoning"][0] not in turns[-1].reply


@pytest.mark.parametrize("mode", ["approval", "muted", "caller"])
def test_nothing_is_called_unless_the_robot_acts_by_itself(engine, mode):
    engine.records.set_mode(session := begin(engine, NURSE), mode)
    turn = answer(engine, session, "assistance")
    assert (turn.safety, turn.tool_calls) == ("assistance", [])


def test_a_caller_that_forbids_tools_gets_no_call(engine):
    assert answer(engine, begin(engine, NURSE), "assistance", tools=()).tool_calls == []
