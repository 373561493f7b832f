"""`Records` on a SQLite file, which is migrated to the current format when it is opened."""

import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, create_engine, delete, event, insert, select, update
from sqlalchemy.exc import DatabaseError, IntegrityError

from dialogue_server.causality.explanation import Explanation
from dialogue_server.conversation.errors import UnknownSessionError, UnknownTurnError
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.store.tables import sessions, turns
from model_kit.errors import SetupError


class Store:
    def __init__(self, home: Path) -> None:
        path = home / "empathos.sqlite3"
        # Without hide_parameters, a failed statement would put a person's words in the log.
        self._database = create_engine(
            URL.create("sqlite", database=str(path)), hide_parameters=True
        )
        event.listen(self._database, "connect", _configure)
        # The driver leaves schema changes outside transactions, where Ctrl-C could split them.
        event.listen(
            self._database,
            "begin",
            lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"),
        )
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._migrate()
            self._pragma("journal_mode = WAL")
        except CommandError as error:
            raise SetupError(f"{path} is from a newer Empathos: upgrade to open it.") from error
        except (OSError, DatabaseError) as error:
            cause = error.orig if isinstance(error, DatabaseError) else error.strerror
            raise SetupError(
                f"Cannot open {path} ({cause}): set --home to another folder."
            ) from error

    def create(self, robot_name: str, situation: str | None) -> Session:
        session = Session(
            id=uuid.uuid4().hex,
            created_at=datetime.now(UTC),
            robot_name=robot_name,
            situation=situation,
            turns=[],
        )
        with self._database.begin() as connection:
            connection.execute(insert(sessions).values(session.model_dump(exclude={"turns"})))
        self._settle()
        return session

    def load(self, session_id: str, last: int | None = None) -> Session:
        with self._database.begin() as connection:
            row = connection.execute(select(sessions).where(sessions.c.id == session_id)).first()
            if row is None:
                raise UnknownSessionError
            query = select(*turns.c[tuple(Turn.model_fields)]).where(
                turns.c.session_id == session_id
            )
            query = query.order_by(turns.c["index"].desc()).limit(last)
            stored = [dict(turn) for turn in connection.execute(query).mappings()][::-1]
        created_at = row.created_at.replace(tzinfo=UTC)
        return Session.model_validate(row._asdict() | {"created_at": created_at, "turns": stored})

    def save_turn(
        self,
        session_id: str,
        turn: Turn,
        explanation: Explanation | None = None,
        in_haste: bool = False,
    ) -> None:
        values = turn.model_dump()
        if explanation:
            values["explanation"] = explanation.model_dump()
        same = (turns.c.session_id == session_id) & (turns.c["index"] == turn.index)
        try:
            with self._database.begin() as connection:
                if not connection.execute(update(turns).where(same).values(values)).rowcount:
                    values |= {"session_id": session_id, "created_at": datetime.now(UTC)}
                    connection.execute(insert(turns).values(values))
        except IntegrityError as error:
            raise UnknownSessionError from error
        if not in_haste:
            self._settle()

    def explanation(self, session_id: str, index: int) -> Explanation:
        last = max((turn.index for turn in self.load(session_id, 1).turns), default=0)
        if not 1 <= index <= last:
            raise UnknownTurnError
        same = (turns.c.session_id == session_id) & (turns.c["index"] == index)
        with self._database.begin() as connection:
            stored = connection.scalar(select(turns.c.explanation).where(same))
        return Explanation.model_validate(stored or {})

    def delete(self, session_id: str) -> None:
        with self._database.begin() as connection:
            if not connection.execute(delete(sessions).where(sessions.c.id == session_id)).rowcount:
                raise UnknownSessionError
        self._settle()

    def close(self) -> None:
        self._database.dispose()

    def _settle(self) -> None:
        """Put everything on the disk, in the main file, and leave no words in the log."""
        self._pragma("wal_checkpoint(TRUNCATE)")

    def _pragma(self, statement: str) -> None:
        with closing(self._database.raw_connection()) as outside_any_transaction:
            outside_any_transaction.cursor().execute(f"PRAGMA {statement}")

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "dialogue_server.store:migrations")
        with self._database.begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = NORMAL")  # only `_settle` waits for the disk
    connection.execute("PRAGMA secure_delete = ON")  # deleted words are overwritten in the file
