"""Transactions on SQLite or PostgreSQL. Opening a database migrates it to the current format."""

import errno
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

from dialogue_server.store import checkpoints
from dialogue_server.store.files import PRIVATE_FILE, PRIVATE_FOLDER, make_private
from dialogue_server.store.slack import database_file
from dialogue_server.store.tables import data_keys, metadata
from model_kit.errors import SetupError

log = logging.getLogger(__name__)

FILE_NAME = "empathos.sqlite3"
_LONGEST_LOG = 4_000_000  # bytes, about as SQLite's own checkpoints would allow
_PATIENCE_SECONDS = 60  # for another writer, which may be migrating or compacting
_TRIES, _TRY_SECONDS = 20, 0.01
_LOCKED = {"55P03", "40P01"}
_OLDER_SNAPSHOTS = text(
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE datname = current_database() AND age(backend_xmin) >= age(CAST(:now AS xid))"
)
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
        self._path = home.absolute() / FILE_NAME
        self._engine = _postgresql(url) if url else _sqlite(self._path)
        location = self._engine.url.set(query={}).render_as_string() if url else home / FILE_NAME
        try:
            home.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            if self.is_sqlite and not (home / FILE_NAME).exists():
                (home / FILE_NAME).touch(PRIVATE_FILE)  # and SQLite gives its log the same
            self._migrate()
            make_private(*home.glob(f"{FILE_NAME}*"))
        except CommandError as error:
            self._engine.dispose()
            raise SetupError(f"{location} is from a newer Empathos: upgrade to open it.") from error
        except (OSError, DatabaseError) as error:
            self._engine.dispose()
            fix = "check --database" if url else "set --home to another folder"
            raise SetupError(f"Cannot open {location} ({_cause(error)}): {fix}.") from error
        if self.is_sqlite and not checkpoints.is_marked(self._path):
            self._checkpoint()  # which reads every page: better now than while a robot waits

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Every query sees the same moment, so that a key always fits what it sealed."""
        with _explained(), self._engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, durable: bool = True) -> Iterator[Connection]:
        """It ends once the change is on the disk or, unless `durable`, outlives the process."""
        with _explained(), self._engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql(f"PRAGMA synchronous = {2 if durable else 1}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif not durable:
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
            yield connection
        if self.is_sqlite and durable and checkpoints.log_size(self._path) > _LONGEST_LOG:
            self._checkpoint()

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

    def scrub(self) -> bool:
        """Clear the old copies of data keys that have been overwritten; on SQLite, of any row.

        False if another program still reads them. It holds nobody up to wait for that.
        """
        if not self.is_sqlite:
            return self._vacuum(data_keys.name)
        with _explained():
            return _soon(lambda: checkpoints.checkpoint(self._path))

    def rewrite(self) -> bool:
        """Write every table afresh, while writers wait. False as for `scrub`."""
        if not self.is_sqlite:
            return self._vacuum(", ".join(metadata.tables))
        with self._outside_transactions() as connection:
            for statement in ("PRAGMA synchronous = FULL", "VACUUM"):
                connection.exec_driver_sql(statement)
        return True

    def close(self) -> None:
        self.closed.set()
        if self.is_sqlite and checkpoints.log_size(self._path):
            self._checkpoint()  # or the last connection would make one of SQLite's own
        self._engine.dispose()

    @contextmanager
    def _outside_transactions(self) -> Iterator[Connection]:
        with _explained(), self._engine.connect() as connection:
            yield connection.execution_options(isolation_level="AUTOCOMMIT")

    def _checkpoint(self) -> None:
        """If it cannot be done now, nothing is lost: the log grows until the next."""
        try:
            checkpoints.checkpoint(self._path)
        except (sqlite3.Error, OSError) as error:
            log.warning("The database's log cannot be emptied: %s", error)

    def _vacuum(self, tables: str) -> bool:
        def tried() -> bool:
            # A vacuum keeps every row that an older snapshot can see.
            if connection.scalar(_OLDER_SNAPSHOTS, {"now": str(now % 2**32)}):
                return False
            try:
                connection.exec_driver_sql(f"VACUUM FULL {tables}")
            except OperationalError as error:
                if getattr(error.orig, "sqlstate", None) not in _LOCKED:
                    raise
                return False
            return True

        with self._outside_transactions() as connection:
            now = connection.exec_driver_sql("SELECT txid_current()").scalar_one()
            connection.exec_driver_sql("SET lock_timeout = '20ms'")  # readers queue behind it
            try:
                return _soon(tried)
            finally:
                connection.exec_driver_sql("RESET lock_timeout")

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


def _soon(succeeds: Callable[[], bool]) -> bool:
    """Long enough for the server's own transactions to end."""
    for _ in range(_TRIES):
        if succeeds():
            return True
        time.sleep(_TRY_SECONDS)
    return False


def _sqlite(path: Path) -> Engine:
    def configure(connection: sqlite3.Connection, record: ConnectionPoolEntry) -> None:
        record.info["file"] = database_file(path)  # which must stay open as long as this does
        connection.execute("PRAGMA wal_autocheckpoint = 0")  # see checkpoints.py
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # deleted words are overwritten in the file

    # We begin transactions ourselves: the driver leaves schema changes outside them.
    options = {"timeout": _PATIENCE_SECONDS, "isolation_level": None}
    url = URL.create("sqlite", database=str(path))
    # Without hide_parameters, a failed statement would quote a person's words.
    engine = create_engine(url, hide_parameters=True, connect_args=options)
    event.listen(engine, "connect", configure)
    return engine


def _postgresql(address: str) -> Engine:
    try:
        url = make_url(address)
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
    except (DatabaseError, sqlite3.OperationalError, OSError) as error:
        if isinstance(error, DatabaseError) and not (
            isinstance(error, OperationalError) or error.connection_invalidated
        ):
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


def _cause(error: Exception) -> str:
    cause = error.orig if isinstance(error, DatabaseError) else getattr(error, "strerror", error)
    return str(cause).splitlines()[0]
