"""Transactions on SQLite or PostgreSQL. Opening a database migrates it to the current format."""

import errno
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError

from dialogue_server.store.tables import metadata
from model_kit.errors import SetupError

FILE_NAME = "empathos.sqlite3"
_PATIENCE_SECONDS = 60  # for another writer, which may be rewriting the file after a deletion
_FULL = {"SQLITE_FULL", "53100", errno.ENOSPC, errno.EDQUOT}
_MIGRATING = 0x656D7061  # the key of a PostgreSQL advisory lock
_WATCHFUL: dict[str, Any] = {
    "connect_timeout": "10",
    # A database that has silently gone is noticed in half a minute, and not in two hours.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
    # A server that freezes in mid-transaction must not keep its locks from the others.
    "options": "-c idle_in_transaction_session_timeout=15s",
}


class StorageError(SetupError):
    """The records cannot be read or written just now. A failed change leaves them as they were."""


class Database:
    def __init__(self, home: Path, url: str | None = None) -> None:
        self.is_sqlite, self.closed = not url, threading.Event()
        self._engine = _postgresql(url) if url else _sqlite(home / FILE_NAME)
        location = self._engine.url.set(query={}).render_as_string() if url else home / FILE_NAME
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._migrate()
        except CommandError as error:
            self.close()
            raise SetupError(f"{location} is from a newer Empathos: upgrade to open it.") from error
        except (OSError, DatabaseError) as error:
            self.close()
            fix = "check --database" if url else "set --home to another folder"
            raise SetupError(f"Cannot open {location} ({_cause(error)}): {fix}.") from error

    @contextmanager
    def reading(self, steady: bool = False) -> Iterator[Connection]:
        """If `steady`, every query sees the same moment, as on SQLite it always does."""
        with _explained(), self._engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            elif steady:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, durable: bool = True) -> Iterator[Connection]:
        """It ends once the change is on the disk or, unless `durable`, outlives the process."""
        with _explained(), self._engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql(f"PRAGMA synchronous = {2 if durable else 1}")
                connection.exec_driver_sql(f"PRAGMA wal_autocheckpoint = {1000 if durable else 0}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif not durable:
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
            yield connection

    @contextmanager
    def own_connection(self) -> Iterator[Any]:
        """The driver's own, outside the pool and outside any transaction."""
        with _explained(), self._engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            driver: Any = connection.connection.driver_connection
            connection.detach()
            with closing(driver):
                try:
                    yield driver
                finally:
                    connection.invalidate()  # or it would try to roll back

    def scrub(self) -> None:
        """Rewrite the tables: both databases leave stray copies of rows in their pages.

        Writers wait meanwhile. SQLite's log is emptied too; PostgreSQL's is its server's to keep.
        """
        try:
            with self._engine.connect() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                if not self.is_sqlite:
                    connection.exec_driver_sql(f"VACUUM FULL {', '.join(metadata.tables)}")
                    return
                for statement in ("PRAGMA synchronous = FULL", "VACUUM"):
                    connection.exec_driver_sql(statement)
                if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    return
                cause = "another program is reading it"
        except OperationalError as error:
            cause = _cause(error)
        raise StorageError(
            f"It is deleted, but the database could not be rewritten ({cause}) and may hold "
            "traces: mend that, then run `empathos forget --expired`."
        )

    def close(self) -> None:
        self.closed.set()
        self._engine.dispose()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "dialogue_server.store:migrations")
        with self._engine.begin() as connection:
            lock = f"SELECT pg_advisory_xact_lock({_MIGRATING})"
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else lock)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
        if self.is_sqlite:  # only now, so that a newer store is left as it is
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _sqlite(path: Path) -> Engine:
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # deleted words are overwritten in the file

    # We begin transactions ourselves: the driver leaves schema changes outside them.
    options = {"timeout": _PATIENCE_SECONDS, "isolation_level": None}
    url = URL.create("sqlite", database=str(path))
    # Without hide_parameters, a failed statement would quote a person's words.
    engine = create_engine(url, hide_parameters=True, connect_args=options)
    event.listen(engine, "connect", configure)
    return engine


def _postgresql(text: str) -> Engine:
    try:
        url = make_url(text)
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise ValueError(url.drivername)
    except (ArgumentError, ValueError) as error:
        raise SetupError("Give --database as postgresql://USER:PASSWORD@HOST/NAME.") from error
    url = url.set(drivername="postgresql+psycopg", query=_WATCHFUL | dict(url.query))
    try:
        return create_engine(url, hide_parameters=True, pool_pre_ping=True)
    except ImportError as error:
        raise SetupError('PostgreSQL needs its driver: pip install ".[postgresql]".') from error


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (DatabaseError, OSError) as error:
        if not (isinstance(error, OperationalError | OSError) or error.connection_invalidated):
            raise
        source = error.orig if isinstance(error, DatabaseError) else error
        codes = {getattr(source, name, None) for name in ("sqlite_errorname", "sqlstate", "errno")}
        if codes & _FULL:
            raise StorageError(
                "The disk is full, so nothing was stored: free some space."
            ) from error
        raise StorageError(
            f"The records cannot be used ({_cause(error)}), so nothing was stored: check the "
            "disk's free space and the database."
        ) from error


def _cause(error: OSError | DatabaseError) -> str:
    cause = error.orig if isinstance(error, DatabaseError) else error.strerror
    return str(cause).splitlines()[0]
