"""The commands that export, delete, encrypt and back up records, and that switch the agent."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dialogue_server.settings import Settings
from empathos.cli.flags import with_flags
from model_kit.errors import SetupError

if TYPE_CHECKING:
    from dialogue_server.store.store import Store

with_store_flags = with_flags("settings", Settings, "home", "database", "passphrase_file")

StudyName = Annotated[str | None, typer.Option(metavar="NAME")]
Pseudonym = Annotated[str | None, typer.Option(metavar="PSEUDONYM")]
SessionId = Annotated[str | None, typer.Option(metavar="ID")]
BackupPassphrase = Annotated[
    Path | None, typer.Option(help="For an encrypted backup; unless given, --passphrase-file.")
]


def add_commands(app: typer.Typer) -> None:
    for command in (export, forget, compact, encrypt, backup, restore, switch):
        app.command()(command)


@contextmanager
def opened(settings: Settings, may_be_new: bool = False) -> Iterator["Store"]:
    """Opening deletes nothing that has not been asked for."""
    from dialogue_server.store.store import Store

    if not (may_be_new or _has_records(settings)):
        raise SetupError(f"There are no records in {settings.home}: check --home or --database.")
    with closing(Store.open(settings)) as store:
        yield store


def _has_records(settings: Settings) -> bool:
    from dialogue_server.store.database import FILE_NAME

    return bool(settings.database) or (settings.home / FILE_NAME).exists()


def _note_overdue(store: "Store") -> None:
    if count := store.archive.overdue():
        print(
            f"By this computer's clock, the retention of {_conversations(count)} has ended. "
            "`empathos forget --expired` deletes them.",
            file=sys.stderr,
        )


def _conversations(count: int) -> str:
    return f"{count} conversation{'' if count == 1 else 's'}"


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
        _note_overdue(store)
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
    trust_clock: Annotated[
        bool, typer.Option("--trust-clock", help="Even if it has jumped since the last use.")
    ] = False,
) -> None:
    """Delete for good, with the recordings. Exports and backups are yours to delete."""
    if [study, participant, session, older_than, expired or None].count(None) != 4:
        raise SetupError("Give one of --study, --participant, --session, --older-than, --expired.")
    with opened(settings) as store:
        if expired or older_than is not None:
            age = None if older_than is None else timedelta(older_than)
            erased = store.erase.expired(age, trust_clock)
            return print(f"Deleted {_conversations(len(erased))}.")
        if study is not None:
            erased = store.erase.study(study)
        elif participant is not None:
            erased = store.erase.participant(participant)
        else:
            erased = store.erase.session(session or "")
    print(f"Deleted, with {_conversations(len(erased))}.")


@with_store_flags
def compact(settings: Settings) -> None:
    """Write the database afresh, to give back space. Turns wait, so do it between sessions."""
    with opened(settings) as store:
        if not store.compact():
            raise SetupError("It is not finished: close what reads the database, and try again.")
    print("Compacted.")


@with_store_flags
def encrypt(
    settings: Settings, file: Annotated[Path, typer.Argument(help="Holds the new passphrase.")]
) -> None:
    """Encrypt the records and recordings, or change their passphrase. Stop the server first."""
    from dialogue_server.store.encryption import read_passphrase
    from dialogue_server.store.errors import NotEncryptedError
    from dialogue_server.store.files import sole_server

    passphrase = read_passphrase(file) or ""
    with ExitStack() as held:
        held.enter_context(sole_server(settings))
        present = settings.model_copy(update={"passphrase_file": settings.passphrase_file or file})
        try:
            store = held.enter_context(opened(present, may_be_new=True))
        except NotEncryptedError:
            store = held.enter_context(opened(present.model_copy(update={"passphrase_file": None})))
        store.encrypt(passphrase)
    print(f"Encrypted. Give --passphrase-file {file} from now on: without it the records are lost.")


@with_store_flags
def backup(
    settings: Settings,
    folder: Annotated[Path, typer.Argument(help="A new one.")],
    backup_passphrase_file: BackupPassphrase = None,
) -> None:
    """Copy the records and recordings, even while the server runs."""
    from dialogue_server.store.backup import back_up
    from dialogue_server.store.encryption import read_passphrase

    passphrase = read_passphrase(backup_passphrase_file or settings.passphrase_file)
    with opened(settings) as store:
        back_up(store, folder, passphrase)
        _note_overdue(store)
    print(f"Backed up to {folder}{', encrypted' if passphrase else ''}")


@with_store_flags
def restore(
    settings: Settings,
    folder: Annotated[Path, typer.Argument(help="A backup.")],
    backup_passphrase_file: BackupPassphrase = None,
) -> None:
    """Check a backup, and fill an empty home or database from it."""
    from dialogue_server.store import backup
    from dialogue_server.store.encryption import read_passphrase

    passphrase = read_passphrase(backup_passphrase_file or settings.passphrase_file)
    with opened(settings, may_be_new=True) as store:
        backup.restore(folder, store, passphrase)
        _note_overdue(store)
    print(f"Restored from {folder}")


@with_store_flags
def switch(
    settings: Settings,
    run: Annotated[Path | None, typer.Argument(help="A training run, or its weights.")] = None,
    back: Annotated[bool, typer.Option("--back", help="To the agent before this one.")] = False,
    anyway: Annotated[bool, typer.Option("--anyway", help="Against the run's verdict.")] = False,
) -> None:
    """Serve a retrained agent, or go back. With neither, say which is served."""
    from dialogue_server import versions
    from dialogue_server.agent.agent import SHIPPED_AGENT

    if run and back:
        raise SetupError("Give either a run or --back.")
    if run:
        weights = run / "agent.safetensors" if run.is_dir() else run
        versions.switch_agent(settings.home, weights, _checked_learners(settings, weights, anyway))
    elif back:
        versions.switch_back(settings.home)
    served = versions.with_switched_agent(settings).agent_weights
    name = f"{served or 'the shipped agent'} ({versions.digest(served or SHIPPED_AGENT)})"
    print(f"From its next start, the server uses {name}.")


def _checked_learners(settings: Settings, weights: Path, anyway: bool) -> list[str]:
    """Those that a run on a study learned from, unless something speaks against serving it."""
    from dialogue_server.training.study.verdict import Verdict
    from dialogue_server.versions import learners_of

    path = weights.with_name("verdict.json")
    try:
        verdict = Verdict.model_validate_json(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError) as error:
        raise SetupError(f"{path} cannot be read: run the training again.") from error
    learners = [*(verdict.learned_from if verdict else []), *learners_of(weights)]
    if learners and _has_records(settings):
        with opened(settings) as store:
            studies = [study.name for study in store.studies.all()]
            people = {p.id: p for name in studies for p in store.studies.participants(name)}
        gone = {name for name in learners if name in people}
        gone = {name for name in gone if not people[name].consent.allows_training}
        if verdict and verdict.study in studies:
            gone |= set(verdict.learned_from) - set(people)
        if gone:
            raise SetupError(
                f"This run learned from {', '.join(sorted(gone))}, who withdrew: delete it, and "
                "train again."
            )
    if verdict and (objections := verdict.objections()) and not anyway:
        raise SetupError(f"Do not switch: {'; '.join(objections)}. To overrule that, add --anyway.")
    return learners
