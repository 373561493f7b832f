"""`empathos train` and `evaluate`, for the voice and for fusion."""

import json
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dialogue_server.settings import Settings
from dialogue_server.training.voice.recipe import VoiceRecipe
from empathos.cli.flags import with_flags
from empathos.cli.training import HeldOut, Out, torch_device
from model_kit.errors import SetupError

if TYPE_CHECKING:
    from dialogue_server.training.voice.comparisons import Comparisons
    from dialogue_server.training.voice.fitting import Fitter
    from dialogue_server.training.voice.library import Library
    from dialogue_server.training.voice.recordings import Recording


class Corpus(StrEnum):
    CREMA_D = "crema-d"
    RAVDESS = auto()
    EMODB = auto()
    OWN = auto()


class Part(StrEnum):
    FOLDS = auto()
    CHANGES = auto()
    LISTENING = auto()
    FORMATS = auto()
    BASELINE = auto()
    TRANSFER = auto()
    DESIGNS = auto()


_PUBLIC = [Corpus.CREMA_D, Corpus.RAVDESS, Corpus.EMODB]
_EARS = ("data", "cache", "device", "threads")
_BOTH = (*_EARS, "voice_weights", "agent_weights", "opinion_weights")
_MADE_OF = """All but `rated` are made up: a written sentence, with an actor's clip of other words.
agreeing: the opening of a conversation, a voice of a like emotion; the target is the words' label.
level voice: the same words, a neutral voice; the target is the words' label.
belied: cheerful words, a clearly sad voice; the target is the voice's.
plain words: a neutral turn, any voice; the target is the voice's."""

Manifest = Annotated[
    Path | None, typer.Option(help="A CSV file of your own rated recordings (docs/voice.md).")
]
Corpora = Annotated[
    list[Corpus] | None, typer.Option(help="Repeat for several; `own` is the manifest.")
]
Sentences = Annotated[int, typer.Option(min=2, help="Openings of conversations to draw.")]


@with_flags("settings", Settings, *_EARS, "voice_weights")
@with_flags("recipe", VoiceRecipe)
def train_voice(
    settings: Settings,
    recipe: VoiceRecipe,
    manifest: Manifest = None,
    corpus: Corpora = None,
    out: Out = Path("runs/voice"),
) -> None:
    """Fit the voice estimator, on the public corpora and any manifest. Run it again to resume.

    With --voice-weights, those heads are kept, and only learn which voices to doubt.
    """
    clips = _clips(settings, manifest, corpus or _PUBLIC)
    fitter = _fitter(settings, recipe, out)
    from dialogue_server.training.voice import trainer

    print(f"Serve it with --voice-weights {trainer.train_voice(settings, clips, fitter)}")


@with_flags("settings", Settings, *_EARS, "voice_weights")
@with_flags("recipe", VoiceRecipe)
def evaluate_voice(
    settings: Settings,
    recipe: VoiceRecipe,
    manifest: Manifest = None,
    corpus: Corpora = None,
    part: Annotated[
        list[Part] | None,
        typer.Option(help="Repeat for several.", show_default="all; for a manifest, the first two"),
    ] = None,
    heads: Annotated[Path, typer.Option(help="For the heads trained to compare with.")] = Path(
        "runs/voice"
    ),
    out: Annotated[Path, typer.Option(help="For the report.")] = Path("runs/voice-report"),
) -> None:
    """Score the voice on unheard speakers. The last three parts train heads, and need torch."""
    from dialogue_server.training.voice import document, evaluation
    from dialogue_server.training.voice.recordings import drawn

    def comparisons(library: "Library") -> "Comparisons":
        fitter = _fitter(settings, recipe, heads, library)
        from dialogue_server.training.voice.comparisons import Comparisons

        return Comparisons(settings, fitter)

    clips = _clips(settings, manifest, corpus or ([] if manifest else _PUBLIC))
    clips = drawn(clips, recipe.per_speaker) if recipe.per_speaker else clips
    parts = [str(name) for name in part or list(Part)[: 2 if manifest else None]]
    report = evaluation.evaluate_voice(settings, clips, parts, out, comparisons)
    print(*document.tables(report, parts), sep="\n\n")
    print(f"Wrote {out / 'report.html'} and {out / 'report.json'}")


@with_flags("settings", Settings, "data", "cache", "threads")
def train_speakers(settings: Settings, out: Out = Path("runs/speakers")) -> None:
    """Fit what tells one voice from another, as audio_affect/voiceprints.safetensors was."""
    from dialogue_server.training.voice import speakers
    from dialogue_server.training.voice.library import Library

    path, clips = _made(out) / "voiceprints.safetensors", _clips(settings, None, _PUBLIC)
    voiceprints, figures = speakers.train_speakers(Library(settings), clips, settings.data)
    voiceprints.save(path)
    print(f"{json.dumps(figures)}\nWrote {path}")


@with_flags("settings", Settings, *_BOTH)
def train_fusion(
    settings: Settings,
    manifest: Manifest = None,
    corpus: Corpora = None,
    limit: Sentences = 1000,
    out: Out = Path("runs/fusion"),
) -> None:
    """Fit how words and voice are weighed, on validation speakers and any manifest."""
    from dialogue_server.training.fusion import run

    clips = _clips(settings, manifest, corpus or _PUBLIC)
    print(f"Serve it with --fusion-weights {run.train_fusion(settings, clips, limit, _made(out))}")


@with_flags("settings", Settings, *_BOTH, "fusion_weights")
def evaluate_fusion(
    settings: Settings,
    manifest: Manifest = None,
    corpus: Corpora = None,
    split: HeldOut = "test",
    limit: Sentences = 1000,
    out: Annotated[Path, typer.Option(help="For the JSON.")] = Path("runs/fusion-report"),
) -> None:
    """Score the words alone, the voice alone and both."""
    from dialogue_server.training.fusion import run
    from dialogue_server.training.voice.tables import table_of

    clips = _clips(settings, manifest, corpus or ([] if manifest else _PUBLIC))
    path = _made(out) / "report.json"
    report = run.evaluate_fusion(settings, clips, split, limit)
    path.write_text(json.dumps(report, indent=1), "utf-8")
    print(table_of("Words, voice and both", report))
    if any(clip.corpus != Corpus.OWN for clip in clips):
        print(_MADE_OF)
    print(f"Wrote {path}")


def _clips(settings: Settings, manifest: Path | None, corpora: list[Corpus]) -> list["Recording"]:
    from dialogue_server.training.voice.own_manifest import own_recordings
    from dialogue_server.training.voice.recordings import recordings

    if Corpus.OWN in corpora and not manifest:
        raise SetupError("--corpus own needs --manifest.")
    own = own_recordings(manifest) if manifest else []
    return [
        c for name in _PUBLIC if name in corpora for c in recordings(settings.data, name.value)
    ] + own


def _fitter(
    settings: Settings, recipe: VoiceRecipe, folder: Path, library: "Library | None" = None
) -> "Fitter":
    device = torch_device(settings)
    from dialogue_server.training.voice.fitting import Fitter
    from dialogue_server.training.voice.library import Library

    _made(folder / "heads")
    return Fitter(library or Library(settings), recipe, folder, device)


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot write to {folder}: {error.strerror}.") from error
    return folder
