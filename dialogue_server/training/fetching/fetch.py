"""`empathos data fetch`. A corpus's folder appears whole, or not at all."""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dialogue_server.training.fetching.catalogue import CORPORA, Corpus
from dialogue_server.training.fetching.download import download
from model_kit.errors import SetupError

log = logging.getLogger(__name__)


def fetch(names: list[str], data: Path, cache: Path, mirror: str | None, force: bool) -> None:
    if unknown := [name for name in names if name not in CORPORA]:
        raise SetupError(f"Unknown corpus {unknown[0]!r}: choose from {', '.join(CORPORA)}.")
    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise SetupError("Bad value for --mirror: it must start with http:// or https://.")
    for name in dict.fromkeys(names):
        corpus = CORPORA[name]
        folder = data / corpus.folder
        print(f"{name}: {corpus.credit}. Licence: {corpus.licence}.", flush=True)
        try:
            if not force and folder.is_dir() and any(folder.iterdir()):
                print(f"{folder} is already there; --force replaces it.")
                continue
            _install(corpus, folder, cache / "downloads", mirror)
        except OSError as error:
            raise SetupError(f"Cannot lay out {name} in {folder}: {error}.") from error
        print(f"Wrote {folder}")


def _install(corpus: Corpus, folder: Path, cache: Path, mirror: str | None) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Beside the folder, so that the last step is a rename within one file system.
    with TemporaryDirectory(prefix=".fetching-", dir=folder.parent) as name:
        scratch, bar = Path(name), sys.stderr.isatty()
        files = [download(source, cache, scratch, mirror, bar) for source in corpus.sources]
        listed = corpus.listed(files) if corpus.listed else []
        for number, source in enumerate(listed):
            if number % 200 == 0:
                log.info("Getting file %d of %d", number + 1, len(listed))
            files.append(download(source, cache, scratch, mirror, bar=False))
        (scratch / "new").mkdir()
        corpus.arrange(files, scratch / "new")
        if folder.exists():
            folder.rename(scratch / "old")
        (scratch / "new").rename(folder)
