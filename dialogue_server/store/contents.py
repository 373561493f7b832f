"""Turns and sessions to and from their rows, in which what was said and felt is sealed."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, select, update

from dialogue_server.conversation.greeting import WELCOME
from dialogue_server.conversation.records import Turn
from dialogue_server.store.encryption import Cipher, Keyring, erase_key
from dialogue_server.store.tables import AnyRow, reviews, sessions, turns

# Any other field of a turn goes into its sealed `content`.
_IN_COLUMNS = tuple(name for name in Turn.model_fields if name in turns.c)
TURN_COLUMNS = turns.c[(*_IN_COLUMNS, "content")]
SEALED = {turns: ("content", "explanation", "receipt_content"), reviews: ("content",)}
_SEALED_TEXT = ("situation", "note")


def turn_at(session_id: str, index: int) -> ColumnElement[bool]:
    return (turns.c.session_id == session_id) & (turns.c["index"] == index)


def turn_values(turn: Turn, key: Cipher) -> dict[str, Any]:
    content = turn.model_dump(mode="json")
    values = {name: content.pop(name) for name in _IN_COLUMNS}
    return values | {"prompted": bool(turn.heard), "content": key.seal(content)}


def turn_fields(row: AnyRow, key: Cipher) -> dict[str, Any]:
    content: dict[str, Any] = key.unseal(row.content)
    return row._asdict() | content


def session_fields(row: AnyRow, key: Cipher) -> dict[str, Any]:
    fields = row._asdict()
    return fields | {name: key.unseal_text(fields[name]) for name in _SEALED_TEXT}


def resealed(row: AnyRow, names: tuple[str, ...], old: Cipher, new: Cipher) -> dict[str, Any]:
    fields = row._asdict()
    return {name: fields[name] and new.encrypt(old.decrypt(fields[name])) for name in names}


def replace_key(connection: Connection, keyring: Keyring, session_id: str) -> None:
    """So that whatever has been taken out of a conversation cannot be read from stray copies."""
    session, old = keyring.session(connection, session_id, lock=True)
    new = Cipher()
    for table, names in SEALED.items():
        its = table.c.session_id == session_id
        for row in connection.execute(select(*table.c[("index", *names)]).where(its)).all():
            this = its & (table.c["index"] == row[0])
            connection.execute(update(table).where(this).values(resealed(row, names, old, new)))
    fields = session_fields(session, old)
    values = {name: new.seal_text(fields[name]) for name in _SEALED_TEXT}
    change = update(sessions).where(sessions.c.id == session_id)
    connection.execute(change.values(**values, data_key=keyring.add(connection, new)))
    erase_key(connection, session.data_key)


def unquote(connection: Connection, keyring: Keyring, session_id: str) -> None:
    """Take the words of an earlier conversation out of this one's greeting."""
    _, key = keyring.session(connection, session_id, lock=True)
    greetings = (turns.c.session_id == session_id) & (turns.c.author == "greeting")
    for index, content in connection.execute(
        select(turns.c["index"], turns.c.content).where(greetings)
    ).all():
        bare = key.seal(key.unseal(content) | {"reply": WELCOME})
        connection.execute(update(turns).where(turn_at(session_id, index)).values(content=bare))
    connection.execute(update(sessions).where(sessions.c.id == session_id).values(recalls=None))
    replace_key(connection, keyring, session_id)


def unquote_everywhere(connection: Connection, keyring: Keyring, session_id: str) -> None:
    """Take this conversation's words out of later greetings."""
    quoting = select(sessions.c.id).where(sessions.c.recalls == session_id).with_for_update()
    for later in connection.scalars(quoting).all():
        unquote(connection, keyring, later)
