"""The model-written validation and test sets of the two guards."""

from collections import defaultdict

from dialogue_server.training.corpora import Split
from dialogue_server.training.safety.real import Turn, turns_of
from dialogue_server.training.written import written_blocks, written_lines

_DISCLOSURES = ("disclosure", "two_turns")


def held_out(name: str, split: Split) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for line in written_lines(f"held_out/{name}_{split}"):
        kind, text = line.split(" | ", 1)
        groups[kind].append(text)
    return groups


def harmless_talk(split: Split) -> dict[str, list[Turn]]:
    """Children's and older people's turns, many of them sad, that call for no alarm or question."""
    talk = {
        kind: turns_of(line.split(" | ") for line in lines)
        for kind, lines in held_out("talk", split).items()
        if kind not in _DISCLOSURES
    }
    return talk | {"writers_turns": turns_of(written_blocks(f"held_out/writer_{split}"))}


def labelled_plans(pattern: str) -> list[tuple[Turn, str]]:
    rows = (line.split(" | ") for line in written_lines(pattern))
    return [((text, "" if before == "-" else before), label) for label, before, text in rows]
