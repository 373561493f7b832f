"""The commands. Each imports what it needs when it runs, so that --help is quick."""

import io
import logging
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from dialogue_server.conversation.errors import RefusedError
from dialogue_server.settings import Settings
from empathos.cli import (
    causes,
    data,
    ears,
    keys,
    memories,
    records,
    robots,
    studies,
    training,
    turn_ends,
    understanding,
    voices,
    writers,
)
from empathos.cli.bench import bench
from empathos.cli.flags import with_flags
from empathos.cli.offline import models
from empathos.cli.variables import complaints
from model_kit.errors import SetupError

app = typer.Typer(
    help="Real-time empathetic dialogue for Pepper and other robots.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # its tables cut long flags short on a narrow terminal
)
_EARS = ("cache", "threads", "voice_weights", "recogniser")
_WEIGHTS = ("agent_weights", "opinion_weights", "safety_weights", "screen_weights")
_SAFETY = ("region", "helpline", "fixed_words")
_MIND = ("device", *_WEIGHTS, "cause_weights", "conceptnet", *_SAFETY)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"empathos {version('empathos')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the release and exit.")
    ] = False,
) -> None:
    pass


@app.command()
@with_flags(
    "settings",
    Settings,
    *(name for name in Settings.model_fields if name not in ("data", "writer_key")),
)
def serve(settings: Settings) -> None:
    """Run the server and its console."""
    from dialogue_server.api import server

    server.serve(settings)


@app.command()
@with_flags(
    "settings",
    Settings,
    "home",
    "database",
    "passphrase_file",
    "cache",
    "threads",
    *_MIND,
    *writers.WRITER_FLAGS,
    "persona",
    "understanding_weights",
    "max_characters",
)
def chat(settings: Settings) -> None:
    """Talk by keyboard. End with Ctrl-D."""
    from empathos.cli.chat import chat_in_terminal

    chat_in_terminal(settings)


@app.command()
@with_flags("settings", Settings, "cache", "threads", *_MIND, "max_characters")
def explain(
    settings: Settings,
    turns: Annotated[
        list[str], typer.Argument(help="What a person says, in quotes, turn by turn.")
    ],
    out: Annotated[Path, typer.Option(help="For the drawing.")] = Path("explanation.svg"),
) -> None:
    """Answer, and draw the reasoning. It runs from the last feeling's cause to the reply."""
    from empathos.explain.command import explain_turns

    explain_turns(turns, settings, out)


@app.command()
@with_flags("settings", Settings, *_EARS)
def listen(
    settings: Settings,
    files: Annotated[list[Path], typer.Argument()],
    plot: Annotated[
        Path | None, typer.Option(help="Draw affect over time, in a .png, .svg or .pdf file.")
    ] = None,
) -> None:
    """Print the words and the voice affect of recordings. Each gets one JSON line."""
    from empathos.cli.listening import listen_to_files

    if not listen_to_files(files, settings, plot):
        raise typer.Exit(1)


robots.add_commands(app)
records.add_commands(app)
training.train.command("causes")(causes.train_causes)
training.evaluate.command("causes")(causes.evaluate_causes)
training.evaluate.command("ratings")(causes.evaluate_ratings)
training.train.command("voice")(voices.train_voice)
training.train.command("fusion")(voices.train_fusion)
training.evaluate.command("voice")(voices.evaluate_voice)
training.evaluate.command("fusion")(voices.evaluate_fusion)
training.train.command("writer")(writers.train_writer)
training.evaluate.command("writer")(writers.evaluate_writer)
training.train.command("turns")(turn_ends.train_turns)
training.evaluate.command("turns")(turn_ends.evaluate_turns)
training.train.command("understanding")(understanding.train_understanding)
training.train.command("reader")(understanding.train_reader)
training.evaluate.command("understanding")(understanding.evaluate_understanding)
training.train.command("recogniser")(ears.train_recogniser)
training.train.command("speakers")(voices.train_speakers)
training.evaluate.command("ears")(ears.evaluate_ears)
app.command()(bench)
app.command()(models)
app.add_typer(keys.keys, name="keys")
app.add_typer(studies.study, name="study")
app.add_typer(memories.memories, name="memories")
app.add_typer(data.data, name="data")
app.add_typer(training.train, name="train")
app.add_typer(training.evaluate, name="evaluate")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # whose encoding may lack a person's words
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    for package in ("dialogue_server", "model_kit", "empathos"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).setLevel(logging.INFO)
    for complaint in complaints(os.environ):
        print(complaint, file=sys.stderr)
    try:
        app(prog_name="empathos")
    except (RefusedError, SetupError) as error:
        sys.exit(str(error))
