"""`empathos models FOLDER`: the base models as plain files, for a lab without the internet."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer

from dialogue_server.settings import Settings
from empathos.cli.flags import with_flags
from model_kit.errors import SetupError

_WEIGHTS = ("agent_weights", "opinion_weights", "safety_weights", "screen_weights", "cause_weights")


@with_flags(
    "settings",
    Settings,
    "writer",
    "writer_model",
    "writer_weights",
    "recogniser",
    "voice",
    *_WEIGHTS,
)
def models(
    settings: Settings, folder: Annotated[Path, typer.Argument(help="Made if it is not there.")]
) -> None:
    """Fetch the base models into a folder. Set EMPATHOS_MODELS to it, and none is downloaded."""
    from model_kit.hub import downloaded

    folder = folder.expanduser()
    for model, name in served_files(settings):
        if (path := folder / model / name).is_file():
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # A copy and no link, so that the folder can travel on any disk.
            shutil.copyfile(downloaded(model, name), partial := path.with_suffix(".partial"))
            partial.replace(path)
        except OSError as error:
            raise SetupError(f"Cannot write {path}: {error.strerror}.") from error
    print(f"The models are in {folder}. Use them with EMPATHOS_MODELS={folder.resolve()}")


def served_files(settings: Settings) -> list[tuple[str, str]]:
    """Each hub model and file that the server or the simulator reads, on a CPU or a GPU."""
    from audio_affect import language, synthesis
    from audio_affect.loading import other_whisper
    from audio_affect.whisper import model as whisper
    from dialogue_server.agent.agent import SHIPPED_AGENT, SHIPPED_OPINION
    from dialogue_server.causality.extractor import SHIPPED_EXTRACTOR
    from dialogue_server.encoders import embedder
    from dialogue_server.models import cause_file, with_writer_chosen
    from dialogue_server.persona.reader import SHIPPED_READER
    from dialogue_server.safety.detector import SHIPPED_DETECTOR
    from dialogue_server.safety.screen import SHIPPED_SCREEN
    from dialogue_server.writers.default.base import INDEX
    from dialogue_server.writers.default.model import writer_weights
    from model_kit.adapters import AdapterWeights
    from model_kit.hub import downloaded

    adapters = {
        "agent": settings.agent_weights or SHIPPED_AGENT,
        "opinion": settings.opinion_weights or SHIPPED_OPINION,
        "safety": settings.safety_weights or SHIPPED_DETECTOR,
        "screen": settings.screen_weights or SHIPPED_SCREEN,
        "causes": cause_file(settings, SHIPPED_EXTRACTOR),
    }
    writer = with_writer_chosen(settings).writer
    if writer != "small":
        adapters["reader"] = settings.reader_weights or SHIPPED_READER
    bases = {AdapterWeights.load(path, part).base_model for part, path in adapters.items()}
    bases.add(embedder.MODEL)
    both = ("model.safetensors", "tokenizer.json")
    files: dict[str, tuple[str, ...]] = {
        base: ("config.json", *both) for base in sorted(bases) if not Path(base).is_dir()
    }
    for model in (whisper.MODEL, language.MODEL, other_whisper(settings.recogniser)):
        if model and not Path(model).is_dir():
            files[model] = ("generation_config.json", *both)
    if writer == "default":
        base = writer_weights(settings.writer_weights).base_model
        if not Path(base).is_dir():
            shards = json.loads(downloaded(base, INDEX).read_bytes())["weight_map"].values()
            files[base] = ("config.json", "tokenizer.json", INDEX, *sorted({*shards}))
    voices = synthesis.hub_files(settings.voice)
    return [(model, name) for model, names in files.items() for name in names] + voices
