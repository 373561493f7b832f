"""One published file: downloaded, checked and unpacked by pooch."""

import logging
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pooch

from model_kit.errors import SetupError

log = logging.getLogger(__name__)

pooch.get_logger().setLevel(logging.WARNING)  # or it prints a line for each of thousands of clips


@dataclass(frozen=True)
class Source:
    url: str
    checksum: str  # "sha256:..." or "md5:..."
    members: tuple[str, ...] | None = None  # the paths to take from an archive; None is all
    fallback: str | None = None  # another address of the same bytes

    @property
    def name(self) -> str:
        return unquote(self.url.rpartition("/")[2])


def download(source: Source, cache: Path, scratch: Path, mirror: str | None, bar: bool) -> Path:
    """The checked file in `cache`, or for an archive the folder in `scratch` that it unpacks to."""
    if mirror:
        url = f"{mirror.rstrip('/')}/{source.url.rpartition('/')[2]}"
        return _retrieve(url, source, cache, scratch, bar)
    try:
        return _retrieve(source.url, source, cache, scratch, bar)
    except SetupError:
        if not source.fallback:
            raise
    log.info("%s does not give the file. Trying %s", source.url, source.fallback)
    return _retrieve(source.fallback, source, cache, scratch, bar)


def _retrieve(url: str, source: Source, cache: Path, scratch: Path, bar: bool) -> Path:
    unpacked, unpack = scratch.resolve() / source.name, None
    if source.name.endswith(".zip"):
        unpack = pooch.Unzip(source.members, str(unpacked))
    elif source.name.endswith(".tar.gz"):
        unpack = pooch.Untar(source.members, str(unpacked))
    downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16)
    try:
        pooch.retrieve(url, source.checksum, source.name, cache, unpack, downloader)
    except OSError as error:  # the network's errors as well as the disk's
        raise SetupError(f"Cannot get {url}: {_root_cause(error)}.") from error
    except ValueError as error:
        raise SetupError(
            f"Wrong checksum for {url}: it should be {source.checksum}. "
            "Try again, or name another server with --mirror."
        ) from error
    return unpacked if unpack else cache / source.name


def _root_cause(error: BaseException) -> str:
    """Such as "Connection refused", without the three wrappers that it arrives in."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return " ".join(str(error).split()).rstrip(".")
