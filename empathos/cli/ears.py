"""`empathos train recogniser` and `empathos evaluate ears`."""

from collections.abc import Callable
from enum import StrEnum, auto
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from dialogue_server.settings import Settings
from empathos.cli.flags import with_flags
from empathos.cli.training import Out, torch_device

_COMMON = ("data", "cache", "device", "threads")


class Part(StrEnum):
    WORDS = auto()
    OTHER_WORDS = "other-words"
    CHILDREN = auto()
    ADULTS = auto()
    GERMAN = auto()
    NOISES = auto()
    PAUSES = auto()
    TELEVISION = auto()
    BACKCHANNELS = auto()


@with_flags("settings", Settings, *_COMMON)
def train_recogniser(
    settings: Settings,
    epochs: Annotated[int, typer.Option(min=1)] = 2,
    out: Out = Path("runs/recogniser"),
) -> None:
    """Adapt Whisper to children, lone words and fans."""
    device = torch_device(settings)
    from dialogue_server.training.recogniser import trainer

    print(f"Serve it with --recogniser {trainer.train_recogniser(settings, epochs, device, out)}")


@with_flags("settings", Settings, *_COMMON, "recogniser", "voice_weights", "turn_weights")
def evaluate_ears(
    settings: Settings,
    part: Annotated[
        list[Part] | None, typer.Option(help="Repeat for several.", show_default="all")
    ] = None,
    paused: Annotated[int, typer.Option(min=0, help="Turns with a pause in mid-sentence.")] = 40,
    rooms: Annotated[int, typer.Option(min=1, help="People to seat by a television.")] = 10,
) -> None:
    """Score the hearing of lone words, children, German, noise, pauses and a television."""
    from dialogue_server.models import load_engine
    from dialogue_server.training.report.statistics import Figures
    from dialogue_server.training.voice.tables import table_of
    from empathos.bench.ears import clips, streams

    with TemporaryDirectory() as home:
        quick = settings.thrown_away_in(home).model_copy(update={"writer": "small"})
        engine, data = load_engine(quick), settings.data
        work: dict[Part, Callable[[], Figures]] = {
            Part.WORDS: lambda: clips.lone_words(engine, data),
            Part.OTHER_WORDS: lambda: clips.other_words(engine, data),
            Part.CHILDREN: lambda: clips.children(engine, data),
            Part.ADULTS: lambda: clips.adults(engine, data),
            Part.GERMAN: lambda: clips.german(engine, data),
            Part.NOISES: lambda: clips.noises(engine, data),
            Part.PAUSES: lambda: streams.pauses(engine, data, paused),
            Part.TELEVISION: lambda: streams.television(engine, data, rooms),
            Part.BACKCHANNELS: lambda: streams.backchannels(engine),
        }
        for name in part or Part:
            print(table_of(name.capitalize(), work[name]()), end="\n\n", flush=True)
