"""The commands that export, delete and back up the records, and that switch the agent."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dialogue_server.settings import Settings
from empathos.cli.flags import with_flags
from model_kit.errors import SetupError

if TYPE_CHECKING:
    from dialogue_server.store.store import Store

with_store_flags = with_flags("settings", Settings, "home", "database")

StudyName = Annotated[str | None, typer.Option(metavar="NAME")]
Pseudonym = Annotated[str | None, typer.Option(metavar="PSEUDONYM")]
SessionId = Annotated[str | None, typer.Option(metavar="ID")]


def add_commands(app: typer.Typer) -> None:
    for command in (export, forget, backup, restore, switch):
        app.command()(command)


@contextmanager
def opened(settings: Settings, may_be_new: bool = False) -> Iterator["Store"]:
    """With whatever has outlived its retention gone, whether or not a server is running."""
    from dialogue_server.store.database import FILE_NAME
    from dialogue_server.store.store import Store

    if not (may_be_new or settings.database or (settings.home / FILE_NAME).exists()):
        raise SetupError(f"There are no records in {settings.home}: check --home or --database.")
    with closing(Store.open(settings)) as store:
        store.erase.expired()
        yield store


@with_store_flags
def export(
    settings: Settings,
    study: StudyName = None,
    participant: Pseudonym = None,
    session: SessionId = None,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")] = Path("export"),
    elan: Annotated[bool, typer.Option(help="Write ELAN files, with their audio.")] = True,
) -> None:
    """Write tables, ELAN files and a report. Of a study, a conversation or all the records."""
    from dialogue_server.export import bundle
    from dialogue_server.store.archive import Scope

    if [study, participant, session].count(None) < 2 or "" in (study, participant, session):
        raise SetupError("Give one of --study, --participant and --session, or none for all.")
    with opened(settings) as store:
        pseudonym = participant and store.studies.participant(participant).id
        count = bundle.export(store, Scope(study, pseudonym, session), out, elan)
    print(f"Wrote {count:,} turns to {out}")


@with_store_flags
def forget(
    settings: Settings,
    study: StudyName = None,
    participant: Pseudonym = None,
    session: SessionId = None,
    older_than: Annotated[
        int | None,
        typer.Option(min=0, max=36_500, metavar="DAYS", help="Conversations outside any study."),
    ] = None,
    expired: Annotated[bool, typer.Option("--expired", help="Only what is overdue.")] = False,
) -> None:
    """Delete for good, with the recordings. Exports and backups are yours to delete."""
    if [study, participant, session, older_than, expired or None].count(None) != 4:
        raise SetupError("Give one of --study, --participant, --session, --older-than, --expired.")
    with opened(settings) as store:
        if expired:
            store.database.scrub()
            return print("Nothing is kept past its retention.")
        if older_than is not None:
            erased = store.erase.expired(datetime.now(UTC) - timedelta(older_than))
        elif study is not None:
            erased = store.erase.study(study)
        elif participant is not None:
            erased = store.erase.participant(participant)
        else:
            erased = store.erase.session(session or "")
    count = f"{len(erased)} conversation{'' if len(erased) == 1 else 's'}"
    print(f"Deleted, with {count}." if older_than is None else f"Deleted {count}.")


@with_store_flags
def backup(settings: Settings, folder: Annotated[Path, typer.Argument(help="A new one.")]) -> None:
    """Copy the records and recordings, even while the server runs."""
    from dialogue_server.store.backup import back_up

    with opened(settings) as store:
        back_up(store, folder)
    print(f"Backed up to {folder}")


@with_store_flags
def restore(settings: Settings, folder: Annotated[Path, typer.Argument(help="A backup.")]) -> None:
    """Fill an empty home or database from a backup."""
    from dialogue_server.store import backup

    with opened(settings, may_be_new=True) as store:
        backup.restore(folder, store)
    print(f"Restored from {folder}")


@with_flags("settings", Settings, "home")
def switch(
    settings: Settings,
    run: Annotated[Path | None, typer.Argument(help="A training run, or its weights.")] = None,
    back: Annotated[bool, typer.Option("--back", help="To the agent before this one.")] = False,
) -> None:
    """Serve a retrained agent, or go back. With neither, say which is served."""
    from dialogue_server import versions
    from dialogue_server.agent.agent import SHIPPED_AGENT

    if run and back:
        raise SetupError("Give either a run or --back.")
    if run:
        versions.switch_agent(settings.home, run / "agent.safetensors" if run.is_dir() else run)
    elif back:
        versions.switch_back(settings.home)
    served = versions.with_switched_agent(settings).agent_weights
    name = f"{served or 'the shipped agent'} ({versions.digest(served or SHIPPED_AGENT)})"
    print(f"From its next start, the server uses {name}.")
