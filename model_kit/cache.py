"""Converted models, made once and kept. A damaged one would load, and answer wrongly."""

import hashlib
import logging
import zlib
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
    try:
        if _is_whole(path):
            return path
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "converting.lock"):
            if not _is_whole(path):
                why = "its copy was damaged" if _seal(path).exists() else "first run only"
                log.info("Converting the %s for this CPU (%s)", name, why)
                # Sealed last, so that Ctrl-C never leaves half a model to be trusted.
                for old in (_seal(path), path.with_suffix(".weights")):
                    old.unlink(missing_ok=True)
                write(partial := path.with_suffix(".partial"))
                partial.replace(path)
                _seal(path).write_bytes(_checksum(path))
    except OSError as error:
        raise SetupError(
            f"Cannot write to {cache} ({error.strerror}): free some space, or set --cache."
        ) from error
    return path


def _seal(path: Path) -> Path:
    return path.with_suffix(".checksum")


def _is_whole(path: Path) -> bool:
    return _seal(path).exists() and _seal(path).read_bytes() == _checksum(path)


def _checksum(path: Path) -> bytes:
    """Against accidents, so a CRC will do, at several gigabytes a second."""
    crc = 0
    for part in filter(Path.is_file, (path, path.with_suffix(".weights"))):
        with part.open("rb") as file:
            while chunk := file.read(1 << 20):
                crc = zlib.crc32(chunk, crc)
    return b"%08x" % crc
