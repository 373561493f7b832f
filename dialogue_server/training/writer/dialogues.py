"""The written dialogues, with their notes made as unreliable as the ones that serving gives."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dialogue_server.affect.circumplex import EMOTIONS, NEUTRAL, SERVING_TABLE
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.persona.files import read_persona
from dialogue_server.persona.persona import Persona
from dialogue_server.persona.tools import Tool, ToolCall, ToolResult
from dialogue_server.training.written import EXAMPLES, written_blocks
from dialogue_server.writers.briefing import Aside, Briefing
from dialogue_server.writers.instructions import about_the_robot
from dialogue_server.writers.notes import notes_for, worded_note
from model_kit.errors import SetupError

CALLS = "=> "  # begins a reply that is a tool's name and its arguments
UNTAUGHT = " | ~ "  # before a reply that is only context, such as a miss to recover from
_CALL_ID = "call"  # the same at each reading, which is kept under a digest of the dialogue
_NEAR_MISS, _WILD_MISS = 0.25, 0.12  # the agent names the feeling rightly about half the time
_SURE = 0.4  # the part of unpleasant feelings that are sure enough to be noted


class WrittenTurn(NamedTuple):
    said: str
    notes: str
    reply: str
    calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True)
class WrittenDialogue:
    header: tuple[str, ...]  # paragraphs about the robot
    turns: tuple[WrittenTurn, ...]
    untaught: frozenset[int] = frozenset()  # turns that are there only as context
    tools: tuple[Tool, ...] = ()


def writer_dialogues(files: str) -> list[WrittenDialogue]:
    return [_dialogue(block) for block in named_blocks("writer", files)]


def named_blocks(folder: str, files: str) -> list[list[str]]:
    blocks = []
    for name in files.split():
        if not (found := written_blocks(f"{folder}/{name}")):
            raise SetupError(f"There is no {name}.txt among the writer's examples.")
        blocks += found
    return blocks


def _dialogue(lines: list[str]) -> WrittenDialogue:
    def told(key: str) -> str | None:
        return next(iter(_given(lines, f"@ {key}")), None)

    tools = read_persona(EXAMPLES / f"writer/tools/{n}.yaml").tools if (n := told("tools")) else ()
    persona = Persona(
        role=told("role"),
        instructions=told("instructions"),
        facts=_given(lines, "@ knows"),
        tools=tools,
    )
    header = about_the_robot(Briefing(told("name") or DEFAULT_ROBOT_NAME, persona=persona))
    turns = _turns([line.replace(UNTAUGHT, " | ") for line in lines if not line.startswith("@")])
    spoken = (line for line in lines if not line.startswith(("@", "+")))
    untaught = frozenset(number for number, line in enumerate(spoken) if UNTAUGHT in line)
    return WrittenDialogue(tuple(header), tuple(turns), untaught, tools)


def _turns(lines: list[str]) -> Iterator[WrittenTurn]:
    rng = random.Random(lines[-1])  # its own, so that no other dialogue changes this one
    before, made = list[str](), tuple[ToolCall, ...]()
    for line in lines:
        if line.startswith("+"):
            before.append(line)
            continue
        note, said, reply = line.split(" | ")
        results = [ToolResult(id=_CALL_ID, content=text) for text in _given(before, "+ result")]
        notes = notes_for(
            _as_served(note, rng) if said else "",
            Aside(" ".join(_given(before, "+ task")), results),
            {call.id: call for call in made},
            _given(before, "+ knows"),
        )
        before, made = [], _calls_in(reply)
        yield WrittenTurn(said, notes, "" if made else reply, made)


def _given(lines: list[str], key: str) -> tuple[str, ...]:
    return tuple(line.removeprefix(f"{key}: ") for line in lines if line.startswith(f"{key}: "))


def _calls_in(reply: str) -> tuple[ToolCall, ...]:
    if not reply.startswith(CALLS):
        return ()
    name, _, arguments = reply.removeprefix(CALLS).partition(" ")
    return (ToolCall(id=_CALL_ID, name=name, arguments=arguments),)


def _as_served(note: str, rng: random.Random) -> str:
    emotion, *rest = note.split("; ")
    unpleasant = SERVING_TABLE[emotion].valence < 0
    near = [name for name in EMOTIONS if (SERVING_TABLE[name].valence < 0) == unpleasant]
    if (draw := rng.random()) < _WILD_MISS and not rest:
        emotion = rng.choice([NEUTRAL, rng.choice(EMOTIONS)])
    elif draw < _WILD_MISS + _NEAR_MISS and emotion != NEUTRAL:
        emotion = rng.choice(near)
    given = dict(part.split(" ", 1) for part in rest)
    noted = SERVING_TABLE[emotion].valence < 0 and rng.random() < _SURE
    return worded_note(emotion if noted else "", given.get("voice", ""), given.get("cause", ""))
