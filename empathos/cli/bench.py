"""The flags of `empathos bench`."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from dialogue_server.settings import LOCAL_SETTINGS, Settings
from empathos.cli.flags import with_flags
from model_kit.errors import SetupError


class System(StrEnum):
    EMPATHOS = auto()
    PLAIN = auto()
    PIPECAT = auto()


_PASSED_ON = [name for name in Settings.model_fields if name not in LOCAL_SETTINGS]


@with_flags("settings", Settings, *_PASSED_ON)
def bench(
    settings: Settings,
    system: Annotated[
        list[System] | None, typer.Option(help="Repeat for several.", show_default="all that can")
    ] = None,
    turns: Annotated[int, typer.Option(min=1, help="Finished turns to play.")] = 32,
    paused: Annotated[int, typer.Option(min=0, help="Turns with a pause in mid-sentence.")] = 12,
    llama_server: Annotated[
        str, typer.Option(envvar="EMPATHOS_LLAMA_SERVER", help="llama.cpp's server, for Pipecat.")
    ] = "llama-server",
    pipecat_python: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="The Python of an environment that has Pipecat.",
            show_default="one built in the cache",
        ),
    ] = None,
    robots: Annotated[
        str | None, typer.Option(help="In place of the race: so many robots at once, as 1,2,4,8.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, help="For each number of robots.")] = 75,
    growth: Annotated[
        bool, typer.Option("--growth", help="In place of the race: long talks and utterances.")
    ] = False,
    growth_turns: Annotated[int, typer.Option(min=5, help="Of the long conversation.")] = 500,
    repeats: Annotated[int, typer.Option(min=1, help="Of each long utterance.")] = 3,
    out: Annotated[Path, typer.Option(help="For the tables, JSON and plots.")] = Path("runs/bench"),
) -> None:
    """Race the peers. It times the wait from a person's last sound to the first clause."""
    counts = robot_counts(robots) if robots is not None else []
    if (counts or growth) and set(system or []) - {System.EMPATHOS}:
        raise SetupError("--robots and --growth measure Empathos alone: leave out --system.")
    from dialogue_server.agent.devices import resolve_device
    from empathos.bench import runs

    resolve_device(settings.device)
    for folder in (out, settings.cache / "bench"):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"Cannot write to {folder}: {error.strerror}.") from error
    if counts:
        runs.run_robots(settings, counts, turns, seconds, out)
    if growth:
        runs.run_growth(settings, growth_turns, repeats, out)
    if not (counts or growth):
        names = [name.value for name in System if name in (system or _racers(settings))]
        runs.run_race(settings, names, (turns, paused), pipecat_python, llama_server, out)


def _racers(settings: Settings) -> set[System]:
    from empathos.bench.peers.launch import SMALL_CHAT, chat_model

    return {*System} if chat_model(settings) == SMALL_CHAT else {*System} - {System.PLAIN}


def robot_counts(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise SetupError(f"Bad value for --robots: {text!r} is not a list of counts such as 1,2,4.")
    return sorted(set(map(int, parts)))
