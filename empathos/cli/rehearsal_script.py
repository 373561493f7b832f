"""What simulated participants say: our own lines, or a lab's."""

import random
import re
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.persona.persona import sound
from model_kit.documents import MAX_BYTES, read_bytes, text_of, unknown
from model_kit.errors import SetupError

_SHIPPED = Path(__file__).with_name("simulated_participants.txt")
_NEXT_VISIT = re.compile(r"[-\u2013\u2014]{3,}|\u2014")  # a word processor makes one dash of three


class Remark(NamedTuple):
    said: str
    emotion: str | None = None
    better_reply: str | None = None


Visits = list[list[Remark]]


def read_script(path: Path, max_characters: int) -> Visits:
    """A turn a line, as `said` or `emotion | said | better reply`. `---` begins the next visit."""
    visits: Visits = [[]]
    for number, raw in enumerate(text_of(path, read_bytes(path, MAX_BYTES)).splitlines(), 1):
        if _NEXT_VISIT.fullmatch(line := sound(raw).strip()):
            visits.append([])
        elif line and not line.startswith("#"):
            try:
                visits[-1].append(_remark(line, max_characters))
            except ValueError as error:
                ending = "" if str(error).endswith("?") else "."
                raise SetupError(f"{path}, line {number}: {error}{ending}") from error
    if not any(visits):
        raise SetupError(f"{path} is empty: write what a participant says, a turn a line.")
    return [visit for visit in visits if visit]


def shipped_scripts(turns: int, max_characters: int) -> Iterator[Visits]:
    """One visit for each participant. No line is said twice until all have been."""
    (remarks,), rng = read_script(_SHIPPED, max_characters), random.Random(0)
    shuffled = (each for _ in count() for each in rng.sample(remarks, len(remarks)))
    while True:
        yield [list(islice(shuffled, turns))]


def _remark(line: str, max_characters: int) -> Remark:
    parts = [part.strip() for part in line.split("|")]
    emotion, said, *better = ["", *parts] if len(parts) == 1 else parts
    if len(better) > 1 or not said:
        raise ValueError("write the words alone, or `emotion | words | better reply`")
    if emotion and emotion.lower() not in EMOTIONS:
        raise unknown("emotion", emotion[:40], sorted(EMOTIONS))
    if max(map(len, parts)) > max_characters:
        raise ValueError(f"a turn has at most {max_characters:,} characters: split it")
    return Remark(said, emotion.lower() or None, "".join(better) or None)
