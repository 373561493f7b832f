"""`empathos train writer` and `empathos evaluate writer`."""

import json
from collections.abc import Callable
from enum import StrEnum, auto
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from urllib.parse import quote

import typer

from dialogue_server.settings import Settings
from dialogue_server.training.writer.recipe import WriterRecipe
from empathos.cli.flags import with_flags
from empathos.cli.training import HeldOut, Out, torch_device

WRITER_FLAGS = ("writer", "writer_model", "writer_seconds", "writer_weights", "reader_weights")


@with_flags(
    "settings", Settings, "device", "cache", "threads", "home", "database", "passphrase_file"
)
@with_flags("recipe", WriterRecipe)
def train_writer(
    settings: Settings,
    recipe: WriterRecipe,
    out: Out = Path("runs/writer"),
    from_study: Annotated[
        str | None, typer.Option(metavar="NAME", help="Learn from a study's reviewed replies.")
    ] = None,
) -> None:
    """Fine-tune the default writer. Run it again to resume."""
    device = torch_device(settings)
    from dialogue_server.training.writer import trainer
    from dialogue_server.training.writer.from_study import train_from_study

    if from_study is None:
        path, losses = trainer.train_writer(recipe, out, device, settings.cache, settings.threads)
    else:
        path, losses = train_from_study(settings, from_study, recipe, out, device)
    print(f"Loss on held-out replies: {losses.before:.3f} before, {losses.after:.3f} after")
    better = losses.after < losses.before
    print(f"Serve it with --writer-weights {path}" if better else f"Do not serve {path}")


class Part(StrEnum):
    CONVERSATIONS = auto()
    QUESTIONS = auto()
    RECALL = auto()
    VOICES = auto()
    FACTS = auto()
    MEMORIES = auto()
    TOOLS = auto()
    CAUSES = auto()


@with_flags(
    "settings", Settings, "data", "device", "cache", "threads", "screen_weights", *WRITER_FLAGS
)
def evaluate_writer(
    settings: Settings,
    split: HeldOut = "test",
    part: Annotated[
        list[Part] | None, typer.Option(help="Repeat for several.", show_default="all")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="Count a judge's labels instead.")] = None,
    out: Annotated[Path, typer.Option(help="Writers that share it share a sheet.")] = Path(
        "runs/writers"
    ),
) -> None:
    """Answer held-out conversations, and write a blind sheet for a judge."""
    from dialogue_server.models import load_engine
    from dialogue_server.training.writer import sheets
    from dialogue_server.training.writer.ablation import ablate_causes
    from dialogue_server.training.writer.evaluation import Examiner, Replies
    from dialogue_server.training.writer.persona_evaluation import PersonaExaminer

    if labels:
        return print(json.dumps(sheets.count_labels(labels, out), indent=2))
    (out / "replies").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        engine = load_engine(settings.thrown_away_in(home))
        path = out / "replies" / f"{quote(engine.writer.name, safe='')}.json"
        replies = Replies.model_validate_json(path.read_bytes()) if path.exists() else Replies()
        examiner, of_persona = Examiner(engine), PersonaExaminer(engine)
        work: dict[Part, Callable[[], object]] = {
            Part.CONVERSATIONS: partial(examiner.conversations, split),
            Part.QUESTIONS: examiner.questions,
            Part.RECALL: examiner.recall,
            Part.VOICES: partial(examiner.voices, settings.data),
            Part.FACTS: partial(of_persona.facts, split),
            Part.MEMORIES: partial(of_persona.memories, split),
            Part.TOOLS: partial(of_persona.tools, split),
            Part.CAUSES: partial(ablate_causes, engine, split),
        }
        for name in part or Part:
            setattr(replies, name, work[name]())
            path.write_text(replies.model_dump_json(indent=1), "utf-8")
    files = sorted(path.parent.glob("*.json"))
    sheets.write_sheet({f.stem: Replies.model_validate_json(f.read_bytes()) for f in files}, out)
    print(json.dumps(replies.figures(), indent=2))
    print(f"Give {out / 'sheet.txt'} to a judge, and their labels to --labels")
