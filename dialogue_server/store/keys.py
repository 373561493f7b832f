"""Access keys. Only their digests are kept."""

import hashlib
import re
import secrets
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import insert, select, update

from dialogue_server.conversation.errors import ConflictError, NotFoundError, RefusedError
from dialogue_server.store.database import Database
from dialogue_server.store.tables import keys, sessions

PREFIX = "emp_"
Role = Literal["robot", "operator", "monitor"]

_VALID = keys.c.revoked_at.is_(None)


class Key(BaseModel):
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, role: Role) -> str:
        """Conversations belong to the name, so a key that replaces a revoked one inherits them."""
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", name):
            raise RefusedError("Name a key with up to 40 letters, digits, dots and dashes.")
        secret = PREFIX + secrets.token_hex(24)
        values = {"digest": _digest(secret), "name": name, "role": role}
        with self._database.writing() as connection:
            if connection.scalar(select(keys.c.name).where(_VALID, keys.c.name == name)):
                raise ConflictError(f"There is a key called {name}: revoke it, or choose a name.")
            connection.execute(insert(keys).values(**values, created_at=datetime.now(UTC)))
        return secret

    def revoke(self, name: str) -> None:
        change = update(keys).where(_VALID, keys.c.name == name)
        with self._database.writing() as connection:
            if not connection.execute(change.values(revoked_at=datetime.now(UTC))).rowcount:
                raise NotFoundError(f"No valid key is called {name}: see `empathos keys list`.")

    def find(self, secret: str) -> Key | None:
        """Revoked ones too."""
        with self._database.reading() as connection:
            row = connection.execute(select(keys).where(keys.c.digest == _digest(secret))).first()
        return Key.model_validate(row._asdict()) if row else None

    def all(self) -> list[Key]:
        with self._database.reading() as connection:
            rows = connection.execute(select(keys).order_by(keys.c.created_at))
            return [Key.model_validate(row._asdict()) for row in rows]

    def any_valid(self) -> bool:
        with self._database.reading() as connection:
            return bool(connection.scalar(select(keys.c.name).where(_VALID).limit(1)))

    def owner_of(self, session_id: str) -> str | None:
        with self._database.reading() as connection:
            query = select(sessions.c.owner).where(sessions.c.id == session_id)
            owner: str | None = connection.scalar(query)
        return owner


def _digest(secret: str) -> str:
    # 192 random bits cannot be guessed, so they need no salt and no slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()
