"""Work that has been promised, and must outlive a crash."""

import uuid
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, delete, insert, select

from dialogue_server.store.tables import chores

# To delete a participant or a study; to send recordings after their moved turns; to clear the
# old copies of data keys; to write every table afresh.
Kind = Literal["participant", "study", "recordings", "traces", "rewrite"]


class Chore(NamedTuple):
    id: str
    kind: Kind
    details: Any


def add(connection: Connection, kind: Kind, details: Any = None) -> Chore:
    chore = Chore(uuid.uuid4().hex, kind, details)
    connection.execute(insert(chores).values(chore._asdict()))
    return chore


def listed(connection: Connection, *kinds: Kind) -> list[Chore]:
    query = select(chores).where(chores.c.kind.in_(kinds))
    return [Chore(*row) for row in connection.execute(query)]


def take(connection: Connection, chore: Chore) -> bool:
    """Lock it, if it is still to be done."""
    query = select(chores.c.id).where(chores.c.id == chore.id).with_for_update()
    return bool(connection.scalar(query))


def remove(connection: Connection, *done: Chore) -> None:
    for chore in done:
        connection.execute(delete(chores).where(chores.c.id == chore.id))
