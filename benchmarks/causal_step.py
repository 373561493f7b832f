"""What finding causes and steering by them adds to the time to a typed turn's first clause."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dialogue_server.causality.finder import Finder
from dialogue_server.causality.reasoner import Guide
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.events import Say
from dialogue_server.conversation.pipeline.prefill import read_ahead
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.models import load_engine
from dialogue_server.settings import Settings

TURNS = [
    "Hello there.",
    "I have had a strange sort of week, to be honest.",
    "On Monday my neighbour's tree came down on our garage.",
    "Nobody was hurt, but the insurance company keeps putting me on hold.",
    "I am so fed up with explaining the same thing over and over to a different person each time.",
    "Yes.",
    "Then my daughter rang to say that she had passed her nursing exams!",
    "She worked nights for three years to get there.",
    "I wish her grandfather had lived to see it.",
    "He always said she would look after all of us one day.",
    "Now I am a bit worried, because she wants to move abroad.",
    "Thank you for listening.",
]
_UNKNOWN_WORDS = ["My zorblax got qwarfed and I am so sad.", "I am scared of the vexilmorph."]
_NO_CONCEPTS = ["I am so, so sad.", "I can't do it any more than he can."]
_LONG, _TIMED_AT_ITS_END = 200, 24


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = 0.0

    def around(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = method(*arguments)
            self.seconds += time.perf_counter() - started
            return result

        return timed


def converse(engine: Engine, watch: Stopwatch, turns: list[str]) -> list[tuple[float, float]]:
    """For each turn, the seconds before its first clause that went on causes, and on the rest."""
    session, rows = engine.records.create("Pepper", None), []
    for text in turns:
        watch.seconds, started = 0.0, time.perf_counter()
        reply = Reply(engine, session.id, Utterance(text))
        next(event for event in reply if isinstance(event, Say))
        rows.append((watch.seconds, time.perf_counter() - started - watch.seconds))
        reply.cut_short(1)
        read_ahead(engine, session.id)
    return rows


def report(name: str, rows: list[tuple[float, float]]) -> None:
    causal, rest = zip(*rows, strict=True)
    print(
        f"{name}, {len(rows)} turns: median {1000 * statistics.median(causal):.0f} ms, "
        f"most {1000 * max(causal):.0f} ms, adding {sum(causal) / sum(rest):.1%}"
    )


def main(home: Path) -> None:
    engine, watch = load_engine(Settings().thrown_away_in(str(home))), Stopwatch()
    converse(engine, watch, ["I lost my keys."])  # to warm up
    with (
        patch.object(Finder, "find", watch.around(Finder.find)),
        patch.object(Guide, "__init__", watch.around(Guide.__init__)),
        patch.object(Guide, "__call__", watch.around(Guide.__call__)),
    ):
        rows = converse(engine, watch, (TURNS * _LONG)[:_LONG])
        report("A conversation's start", rows[: len(TURNS)])
        report(f"The end of {_LONG} turns", rows[-_TIMED_AT_ITS_END:])
        for name, texts in (("Unknown words", _UNKNOWN_WORDS), ("No concepts", _NO_CONCEPTS)):
            report(name, [converse(engine, watch, [text])[0] for text in texts * 3])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
