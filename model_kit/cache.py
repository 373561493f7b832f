"""Converted models, made once and kept."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from model_kit.errors import SetupError

log = logging.getLogger(__name__)


def converted(
    cache: Path, name: str, identity: str, write: Callable[[Path], None], suffix: str = ".onnx"
) -> Path:
    """The file called `name`. `identity` must change whenever its contents would."""
    path = cache / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}{suffix}"
    if path.exists():
        return path
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "converting.lock"):
            if not path.exists():
                log.info("Converting the %s for this CPU (first run only)", name)
                # Renamed last, so that Ctrl-C never leaves half a model under the real name.
                partial = path.with_suffix(".partial")
                write(partial)
                partial.replace(path)
    except OSError as error:
        raise SetupError(
            f"Cannot write to {cache} ({error.strerror}): free some space, or set --cache."
        ) from error
    return path
