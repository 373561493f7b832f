"""`empathos train turns` and `empathos evaluate turns`."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from dialogue_server.settings import Settings
from empathos.cli.flags import with_flags
from empathos.cli.training import Out, torch_device


@with_flags("settings", Settings, "data", "cache", "device", "threads", "agent_weights")
def train_turns(settings: Settings, out: Out = Path("runs/turns")) -> None:
    """Fit the judge of whether a person has finished. Run it again to resume."""
    torch_device(settings)
    from dialogue_server.training.turns.evidence import training_examples
    from dialogue_server.training.turns.fitting import fit_judge, validation

    examples = list(training_examples(settings, out / "examples"))
    judge, chances = fit_judge(examples)
    print(json.dumps(validation(judge, examples, chances), indent=2))
    judge.save(path := out / "turn_end.safetensors")
    print(f"Serve it with --turn-weights {path}")


@with_flags(
    "settings",
    Settings,
    *("data", "cache", "device", "threads", "agent_weights", "turn_weights", "silence_ms"),
)
def evaluate_turns(
    settings: Settings,
    turns: Annotated[int, typer.Option(min=0, help="Finished turns to play.")] = 64,
    paused: Annotated[int, typer.Option(min=0, help="Turns with a pause in mid-sentence.")] = 100,
) -> None:
    """How often a pause in mid-sentence ends a turn, and how long a finished turn waits."""
    from dialogue_server.models import load_engine
    from empathos.bench import pauses, recordings

    played = recordings.prepared(turns, paused, settings.data, settings.cache)
    with TemporaryDirectory() as home:
        engine = load_engine(settings.thrown_away_in(home))
        print(json.dumps(pauses.score(engine, played), indent=2))
