"""`empathos data fetch NAME...` and `empathos data list`."""

from typing import Annotated

import typer

from dialogue_server.settings import Settings
from empathos.cli.flags import with_flags

data = typer.Typer(help="Get the corpora, to train and evaluate.", no_args_is_help=True)


@data.command("fetch")
@with_flags("settings", Settings, "data", "cache", "conceptnet")
def fetch_corpora(
    settings: Settings,
    names: Annotated[list[str], typer.Argument(help="See `empathos data list`.")],
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A folder that holds the same files.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a corpus that is there.")] = False,
) -> None:
    """Download corpora from their publishers, check them, and lay them out under --data.

    ConceptNet is indexed into the file that --conceptnet names.
    """
    from dialogue_server.training.fetching.fetch import fetch

    fetch(names, settings, mirror, force)


@data.command("list")
def list_corpora() -> None:
    """Name each corpus, with its licence, addresses and checksums."""
    from dialogue_server.training.fetching.catalogue import CORPORA

    for name, corpus in CORPORA.items():
        print(f"{name}: {corpus.licence}")
        for source in corpus.sources:
            print(f"  {source.url} {source.checksum}")
