"""`empathos data fetch`. A corpus's folder appears whole, or not at all."""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dialogue_server.settings import Settings
from dialogue_server.training.fetching.catalogue import CORPORA, Corpus
from dialogue_server.training.fetching.conceptnet import import_conceptnet
from dialogue_server.training.fetching.conceptnet_rows import EXTRACT
from dialogue_server.training.fetching.download import download
from model_kit.errors import SetupError

log = logging.getLogger(__name__)


def fetch(names: list[str], settings: Settings, mirror: str | None, force: bool) -> None:
    if unknown := [name for name in names if name not in CORPORA]:
        raise SetupError(f"Unknown corpus {unknown[0]!r}: choose from {', '.join(CORPORA)}.")
    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise SetupError("Bad value for --mirror: it must start with http:// or https://.")
    downloads = settings.cache / "downloads"
    for name in dict.fromkeys(names):
        corpus = CORPORA[name]
        folder = settings.data / corpus.folder
        target = folder if corpus.arrange else settings.conceptnet
        print(f"{name}: {corpus.credit}. Licence: {corpus.licence}.", flush=True)
        try:
            if not force and _is_there(corpus, target):
                print(f"{target} is already there; --force replaces it.")
                continue
            if corpus.arrange:
                _install(corpus, folder, downloads, mirror)
            else:
                _index(corpus, folder, target, downloads, mirror)
        except OSError as error:
            raise SetupError(f"Cannot lay out {name} in {target}: {error}.") from error
        print(f"Wrote {target}")


def _is_there(corpus: Corpus, target: Path) -> bool:
    return (target.is_dir() and any(target.iterdir())) if corpus.arrange else target.is_file()


def _index(corpus: Corpus, folder: Path, index: Path, cache: Path, mirror: str | None) -> None:
    """From a copy in `folder`, which is only read, or else from the download."""
    [source] = corpus.sources
    copies = [path for name in (source.name, EXTRACT) if (path := folder / name).is_file()]
    if index.is_dir() or index.resolve() in map(Path.resolve, copies):
        raise SetupError(f"Bad value for --conceptnet: {index} is a folder, or the source itself.")
    edges = copies[0] if copies else download(source, cache, cache, mirror, sys.stderr.isatty())
    print(f"Importing {edges}", flush=True)
    print(f"Kept {import_conceptnet(edges, index):,} edges")


def _install(corpus: Corpus, folder: Path, cache: Path, mirror: str | None) -> None:
    assert corpus.arrange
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
