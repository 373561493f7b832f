"""Base models come from the Hugging Face hub on first use, or from a folder of the same files."""

import logging
import os
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from model_kit.errors import SetupError

log = logging.getLogger(__name__)


def model_file(model: str, name: str) -> Path:
    """`model` is a hub name or a folder. With EMPATHOS_MODELS set, the hub is never asked."""
    if (Path(model) / name).is_file():
        return Path(model) / name
    if not (folder := os.environ.get("EMPATHOS_MODELS")):
        return downloaded(model, name)
    if not (path := Path(folder, model, name).expanduser()).is_file():
        raise SetupError(
            f"{path} is missing: fill EMPATHOS_MODELS with `empathos models FOLDER`, on a "
            "machine with huggingface.co in reach."
        )
    return path


def downloaded(model: str, name: str) -> Path:
    """Once a file is here, the hub is not asked again."""
    try:
        cached = try_to_load_from_cache(model, name)
        if isinstance(cached, str):
            return Path(cached)
        log.info("Downloading %s of %s (first run only)", name, model)
        return Path(hf_hub_download(model, name))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well
        raise SetupError(
            f"Cannot get {name} of the model {model} ({type(error).__name__}): run once with "
            "huggingface.co in reach, or set EMPATHOS_MODELS to a folder from `empathos models`."
        ) from error
