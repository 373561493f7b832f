"""A backup is a home of its own, on SQLite, whichever database it was taken from."""

import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import insert, select, true

from dialogue_server.store.archive import PAGE, Scope
from dialogue_server.store.database import FILE_NAME
from dialogue_server.store.store import Store
from dialogue_server.store.tables import keys, metadata, sessions, setups, studies
from model_kit.errors import SetupError


def back_up(store: Store, folder: Path) -> None:
    """Safe while a server runs. The folder appears only when the backup is whole."""
    if folder.exists():
        raise SetupError(f"{folder} exists: name a new folder for the backup.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, suffix=".partial") as partial:
            with closing(Store(Path(partial, "home"))) as copy:
                _copy(store, copy)
            Path(partial, "home").rename(folder)
    except OSError as error:
        raise SetupError(f"Cannot write {folder}: {error.strerror}.") from error


def restore(folder: Path, store: Store) -> None:
    if not (folder / FILE_NAME).is_file():
        raise SetupError(f"{folder} holds no {FILE_NAME}: give a folder from `empathos backup`.")
    with store.database.reading() as connection:
        if any(connection.execute(select(table).limit(1)).first() for table in (sessions, studies)):
            raise SetupError("There are records here already: give an empty --home or --database.")
    with closing(Store(folder)) as backup:
        _copy(backup, store)


def _copy(source: Store, target: Store) -> None:
    with source.database.reading(steady=True) as reader, target.database.writing() as writer:
        unknown = {
            column.table: column.not_in(list(writer.scalars(select(column))))
            for column in (setups.c.id, keys.c.digest)
        }
        for table in metadata.sorted_tables:
            query = select(table).where(unknown.get(table, true()))
            rows = reader.execute(query.execution_options(yield_per=PAGE)).mappings()
            for page in rows.partitions():
                writer.execute(insert(table), [dict(row) for row in page])
    for session in target.archive.each_session(Scope()):
        if (audio := source.recordings.folder / session.id).is_dir():
            unfinished = shutil.ignore_patterns("*.partial")
            copied = target.recordings.folder / session.id
            shutil.copytree(audio, copied, ignore=unfinished, dirs_exist_ok=True)
