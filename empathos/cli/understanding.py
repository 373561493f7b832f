"""`empathos train understanding`, `train reader` and `evaluate understanding`."""

import json
from collections.abc import Callable
from enum import StrEnum, auto
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from dialogue_server.settings import Settings
from empathos.cli.flags import with_flags
from empathos.cli.training import HeldOut, Out, torch_device


@with_flags("settings", Settings, "data", "cache", "threads")
def train_understanding(settings: Settings, out: Out = Path("runs/understanding")) -> None:
    """Fit the heads for commands, answers, memories and subtext. Run it again to resume."""
    from dialogue_server.encoders.embedder import Embedder
    from dialogue_server.training.safety.vectors import Vectors
    from dialogue_server.training.understanding import fitting

    vectors = Vectors(Embedder(settings.cache, settings.threads), out / "vectors")
    path = fitting.train_understanding(settings.data, out, vectors)
    print(f"Serve it with --understanding-weights {path}")


@with_flags("settings", Settings, "device", "cache", "threads")
def train_reader(settings: Settings, out: Out = Path("runs/reader")) -> None:
    """Teach the reader which facts answer a question. Run it again to resume."""
    device = torch_device(settings)
    from dialogue_server.encoders.embedder import Embedder
    from dialogue_server.training.safety.vectors import Vectors
    from dialogue_server.training.understanding import reader_trainer

    vectors = Vectors(Embedder(settings.cache, settings.threads), out / "vectors")
    print(f"Serve it with --reader-weights {reader_trainer.train_reader(out, vectors, device)}")


class Part(StrEnum):
    COMMANDS = auto()
    ANSWERS = auto()
    MEMORIES = auto()
    RETRIEVAL = auto()
    SUBTEXT = auto()
    REAL_TURNS = auto()
    REAL_CONFIDENCES = auto()


@with_flags(
    "settings", Settings, "data", "cache", "threads", "understanding_weights", "reader_weights"
)
def evaluate_understanding(
    settings: Settings,
    split: HeldOut = "test",
    part: Annotated[
        list[Part] | None,
        typer.Option(
            help="Repeat for several. The last three need the corpora.",
            show_default="all",
        ),
    ] = None,
) -> None:
    """Score commands, answers, memories, retrieval and subtext, and list each mistake."""
    from dialogue_server.persona.retrieval import load_retriever
    from dialogue_server.persona.understanding import load_understanding
    from dialogue_server.training.understanding import evaluation

    served, data = load_understanding(settings), settings.data
    work: dict[Part, Callable[[], object]] = {
        Part.COMMANDS: partial(evaluation.score_commands, served, split),
        Part.ANSWERS: partial(evaluation.score_answers, served, split),
        Part.MEMORIES: partial(evaluation.score_memories, served, split),
        Part.RETRIEVAL: lambda: evaluation.score_retrieval(load_retriever(settings)),
        Part.SUBTEXT: partial(evaluation.score_subtext, served, data),
        Part.REAL_TURNS: partial(evaluation.score_real_turns, served, data, split),
        Part.REAL_CONFIDENCES: partial(evaluation.score_real_confidences, served, data, split),
    }
    print(json.dumps({name: work[name]() for name in part or Part}, indent=2))
