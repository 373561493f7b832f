"""A backup is a home of its own, on SQLite, whichever database it was taken from."""

import io
import shutil
import sqlite3
import wave
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection, Table, insert, select, true, update
from sqlalchemy.exc import SQLAlchemyError

from dialogue_server.store.archive import PAGE
from dialogue_server.store.contents import SEALED, session_fields
from dialogue_server.store.database import FILE_NAME, StorageError
from dialogue_server.store.encryption import Cipher, with_key
from dialogue_server.store.errors import PassphraseError
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.store import Store
from dialogue_server.store.tables import (
    data_keys,
    housekeeping,
    keys,
    memories,
    metadata,
    participants,
    sessions,
    setups,
    studies,
)
from model_kit.errors import SetupError

_SEALED_APART = (studies, participants, memories)


def back_up(store: Store, folder: Path, passphrase: str | None = None) -> None:
    """Safe while a server runs. The folder appears only when the backup is whole."""
    if folder.exists():
        raise SetupError(f"{folder} exists: name a new folder for the backup.")
    if store.keyring.for_recordings and not passphrase:
        raise PassphraseError("A backup of encrypted records needs a passphrase too.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, suffix=".partial") as partial:
            with closing(Store(Path(partial, "home"), passphrase=passphrase)) as copy:
                _copy_rows(store, copy)
                _copy_recordings(_ids(copy), store.recordings, copy.recordings)
                copy.erase.finish()
            Path(partial, "home").rename(folder)
    except OSError as error:
        raise SetupError(f"Cannot write {folder}: {error.strerror}.") from error


def restore(folder: Path, store: Store, passphrase: str | None = None) -> None:
    """All or nothing, and the backup is left as it is."""
    if not (folder / FILE_NAME).is_file():
        raise SetupError(f"{folder} holds no {FILE_NAME}: give a folder from `empathos backup`.")
    with store.database.reading() as connection:
        if any(connection.execute(select(table).limit(1)).first() for table in (sessions, studies)):
            raise SetupError("There are records here already: give an empty --home or --database.")
    try:
        with _verified(folder, store.home, passphrase) as backup:
            ids = _ids(backup)
            try:
                _copy_recordings(ids, Recordings(folder, backup.keyring), store.recordings)
                _copy_rows(backup, store)
            except BaseException:
                for session_id in ids:
                    store.recordings.erase(session_id)
                raise
    except OSError as error:
        raise SetupError(f"Nothing was restored: {error.filename}: {error.strerror}.") from error
    except (sqlite3.Error, SQLAlchemyError, ValueError) as error:
        raise SetupError(f"{folder / FILE_NAME} is damaged, so nothing was restored.") from error
    store.erase.finish()


@contextmanager
def _verified(folder: Path, home: Path, passphrase: str | None) -> Iterator[Store]:
    """A copy of its database, in the current format."""
    with TemporaryDirectory(dir=home, suffix=".partial") as partial:
        for name in (FILE_NAME, f"{FILE_NAME}-wal"):
            if (folder / name).exists():
                shutil.copyfile(folder / name, Path(partial, name))
        with closing(sqlite3.connect(Path(partial, FILE_NAME))) as file:
            if file.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                raise sqlite3.DatabaseError
            named = "SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'"
            if not file.execute(named).fetchone():
                raise SetupError(f"{folder / FILE_NAME} is empty, or is not from Empathos.")
            tables = file.execute("SELECT name FROM sqlite_master").fetchall()
            salt = "SELECT salt FROM housekeeping"
            is_encrypted = ("housekeeping",) in tables and any(file.execute(salt).fetchone() or ())
        try:
            if is_encrypted and not passphrase:
                raise PassphraseError(f"{folder} is encrypted: give --backup-passphrase-file.")
            backup = Store(Path(partial), passphrase=passphrase if is_encrypted else None)
        except SetupError as error:
            raise SetupError(str(error).replace(partial, str(folder))) from error
        with closing(backup):
            yield backup


def _ids(store: Store) -> list[str]:
    with store.database.reading() as connection:
        ids = list(connection.scalars(select(sessions.c.id)))
    if not all(session_id.isalnum() for session_id in ids):  # they name folders
        raise SetupError("The records are damaged: a conversation's id is not one of ours.")
    return ids


def _copy_rows(source: Store, target: Store) -> None:
    """Each data key is sealed for the target, and everything is checked against it."""
    ciphers: dict[str, Cipher] = {}
    with source.database.reading() as reader, target.database.writing() as writer:
        believed_at = reader.scalar(select(housekeeping.c.believed_at))
        writer.execute(update(housekeeping).values(believed_at=believed_at))
        unknown = {
            column.table: column.not_in(list(writer.scalars(select(column))))
            for column in (setups.c.id, keys.c.digest)
        }
        for table in metadata.sorted_tables:
            if table in (data_keys, housekeeping):
                continue
            query = with_key(table) if table in _SEALED_APART else select(table)
            query = query.where(unknown.get(table, true()))
            for page in reader.execute(query.execution_options(yield_per=PAGE)).partitions():
                rows = [row._asdict() for row in page]
                for row in rows if table is sessions or table in SEALED else []:
                    session_id = row.get("session_id") or row["id"]
                    with _naming(f"Conversation {session_id}"):
                        if table is sessions:
                            heading, key = source.keyring.session(reader, session_id)
                            session_fields(heading, ciphers.setdefault(session_id, key))
                        for sealed in filter(None, map(row.get, SEALED.get(table, ()))):
                            ciphers[session_id].decrypt(sealed)
                    if table is sessions:
                        row["data_key"] = target.keyring.add(writer, ciphers[session_id])
                for row in rows if table in _SEALED_APART else []:
                    _seal_for(target, writer, source, table, row)
                writer.execute(insert(table), rows)


def _seal_for(
    target: Store, writer: Connection, source: Store, table: Table, row: dict[str, Any]
) -> None:
    """A row that has a key of its own."""
    sealed = row.pop("key")
    if row["data_key"] is not None:
        with _naming(f"{row.get('id') or row['name']}, of the {table.name},"):
            (key := source.keyring.opened(sealed or b"")).decrypt(row["content"])
        row["data_key"] = target.keyring.add(writer, key)


def _copy_recordings(ids: list[str], source: Recordings, target: Recordings) -> None:
    for session_id in ids:
        for index in source.indexes(session_id):
            with _naming(str(source.find(session_id, index))):
                if (wav := source.read(session_id, index)) is None:  # erased meanwhile
                    continue
                with wave.open(io.BytesIO(wav)) as sound:
                    if len(sound.readframes(sound.getnframes())) < 2 * sound.getnframes():
                        raise EOFError
            target.write(session_id, index, wav)


@contextmanager
def _naming(part: str) -> Iterator[None]:
    try:
        yield
    except (StorageError, KeyError, EOFError, wave.Error) as error:
        raise SetupError(
            f"{part} is damaged, so nothing was copied: use another copy, or delete that part."
        ) from error
