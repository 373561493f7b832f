"""What a turn's `setup` stands for: the release, settings, models, persona and profile."""

import hashlib
import json
import threading
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, insert, select
from sqlalchemy.exc import IntegrityError

from dialogue_server.conversation.errors import NotFoundError
from dialogue_server.conversation.records import Session
from dialogue_server.persona.persona import NO_PERSONA
from dialogue_server.store.database import Database
from dialogue_server.store.tables import setups

_MOST_NAMED = 10_000


class Setups:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._named: dict[str, tuple[str | None, dict[str, Any]]] = {}  # the longest unused first

    def register(self, details: dict[str, Any]) -> str:
        with self._database.writing() as connection:
            if not _details(connection, name := _name(details)):
                _add(connection, name, details)
        return name

    def get(self, name: str) -> dict[str, Any]:
        with self._database.reading() as connection:
            if details := _details(connection, name):
                return {"id": name, **details}
        raise NotFoundError("No turn has that setup.")

    def name_for(self, base: str | None, session: Session) -> str | None:
        """It asks nothing of the database, which an alarm must not wait for. See `keep`."""
        own: dict[str, Any] = {"profile": session.profile} if session.profile else {}
        if session.persona and session.persona != NO_PERSONA:
            own["persona"] = {"name": session.persona.name, "digest": session.persona.digest()}
        if not own:
            return base
        name = _name({"base": base, **own})
        with self._lock:
            self._named[name] = self._named.pop(name, (base, own))
            if len(self._named) > _MOST_NAMED:
                del self._named[next(iter(self._named))]
        return name

    def keep(self, connection: Connection, name: str | None) -> None:
        """With a turn that names it."""
        if name and (named := self._named.get(name)) and not _details(connection, name):
            _add(connection, name, _details(connection, named[0]) | named[1])


def _name(details: dict[str, Any]) -> str:
    return f"s-{hashlib.sha256(json.dumps(details, sort_keys=True).encode()).hexdigest()[:12]}"


def _details(connection: Connection, name: str | None) -> dict[str, Any]:
    return connection.scalar(select(setups.c.details).where(setups.c.id == name)) or {}


def _add(connection: Connection, name: str, details: dict[str, Any]) -> None:
    # Servers on one database race to insert the same row.
    with suppress(IntegrityError), connection.begin_nested():
        connection.execute(insert(setups).values(id=name, details=details))
