"""Base models come from the Hugging Face hub on first use, or from a folder of the same files."""

import hashlib
import logging
import os
import re
from functools import cache, partial
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError

from model_kit.errors import SetupError

log = logging.getLogger(__name__)

# Those that the shipped weights were trained on.
_REVISIONS = {
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "cross-encoder/qnli-electra-base": "c7dea87c98b2269a935686c31336e97e837cbbeb",
    "intfloat/e5-base-v2": "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-base.en": "911407f4214e0e1d82085af863093ec0b66f9cd6",
    "rhasspy/piper-voices": "787e2bde51f316fdd6727dbe37b765f37c766413",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
}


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
    """Once a file is here and whole, the hub is not asked again."""
    revisions = [*filter(None, [_REVISIONS.get(model)]), "main"]
    try:
        kept = (try_to_load_from_cache(model, name, revision=revision) for revision in revisions)
        cached = next((Path(path) for path in kept if isinstance(path, str)), None)
        if cached and _is_whole(cached):
            return cached
        why = "its copy was damaged" if cached else "first run only"
        log.info("Downloading %s of %s (%s)", name, model, why)
        fetch = partial(hf_hub_download, model, name, force_download=bool(cached))
        try:
            path = Path(fetch(revision=revisions[0]))
        except HfHubHTTPError:  # a mirror may keep only the latest
            path = Path(fetch())
    except Exception as error:  # the hub's client raises its HTTP library's errors as well
        raise SetupError(
            f"Cannot get {name} of the model {model} ({type(error).__name__}): run once with "
            "huggingface.co in reach, or set EMPATHOS_MODELS to a folder from `empathos models`."
        ) from error
    if not _is_whole(path):
        raise SetupError(f"{name} of {model} arrived damaged: check the network, and run again.")
    return path


def _is_whole(path: Path) -> bool:
    blob = path.resolve()
    return _matches_its_name(blob, blob.stat().st_mtime_ns)


@cache
def _matches_its_name(blob: Path, _changed_at: int) -> bool:
    """The hub names a large file by its SHA-256, and a small one as git does."""
    if re.fullmatch("[0-9a-f]{64}", blob.name):
        with blob.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == blob.name
    if re.fullmatch("[0-9a-f]{40}", blob.name):
        content = blob.read_bytes()
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == blob.name
    return True  # a system without links keeps no such name
