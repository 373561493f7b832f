"""The written dialogues, with their notes made as unreliable as the ones that serving gives."""

import random
from dataclasses import dataclass

from dialogue_server.affect.circumplex import EMOTIONS, NEUTRAL, SERVING_TABLE
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.persona.persona import Persona
from dialogue_server.training.written import written_blocks
from dialogue_server.writers.briefing import NO_ASIDE, Briefing
from dialogue_server.writers.instructions import about_the_robot
from dialogue_server.writers.notes import notes_for, worded_note
from model_kit.errors import SetupError

_NEAR_MISS, _WILD_MISS = 0.25, 0.12  # the agent names the feeling rightly about half the time
_SURE = 0.4  # the part of unpleasant feelings that are sure enough to be noted


@dataclass(frozen=True)
class WrittenDialogue:
    header: tuple[str, ...]  # paragraphs about the robot
    turns: tuple[tuple[str, str, str], ...]  # (what is said, its notes, the reply)
    untaught: frozenset[int] = frozenset()  # turns that are there only as context


def writer_dialogues(files: str) -> list[WrittenDialogue]:
    blocks = []
    for name in files.split():
        if not (found := written_blocks(f"writer/{name}")):
            raise SetupError(f"There is no {name}.txt among the writer's examples.")
        blocks += found
    return [_dialogue(block) for block in blocks]


def _dialogue(lines: list[str]) -> WrittenDialogue:
    rng = random.Random(lines[-1])  # its own, so that no other dialogue changes this one

    def told(kind: str) -> list[str]:
        return [line.split(": ", 1)[1] for line in lines if line.startswith(f"@ {kind}:")]

    rows = (line.split(" | ") for line in lines if not line.startswith("@"))
    turns = tuple((said, _as_served(note, rng), reply) for note, said, reply in rows)
    name, persona = (told("name") or [DEFAULT_ROBOT_NAME])[0], Persona(facts=tuple(told("knows")))
    return WrittenDialogue(tuple(about_the_robot(Briefing(name, persona=persona))), turns)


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
    note = worded_note(emotion if noted else "", given.get("voice", ""), given.get("cause", ""))
    return notes_for(note, NO_ASIDE, {})
