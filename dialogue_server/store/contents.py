"""Turns and sessions to and from their rows, in which what was said and felt is sealed."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, select, update

from dialogue_server.conversation.records import Turn
from dialogue_server.store.encryption import Cipher, Keyring, erase_key
from dialogue_server.store.tables import AnyRow, reviews, sessions, turns

# Any other field of a turn goes into its sealed `content`.
_IN_COLUMNS = tuple(name for name in Turn.model_fields if name in turns.c)
TURN_COLUMNS = turns.c[(*_IN_COLUMNS, "content")]
SEALED = {turns: ("content", "explanation", "receipt_content"), reviews: ("content",)}
_SEALED_TEXT, _SEALED_PARTS = ("situation", "note"), ("persona", "assigned", "activity")
HEADING_COLUMNS = [column for column in sessions.c if column.name not in _SEALED_PARTS]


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
    parts = {name: key.unseal(fields[name]) for name in _SEALED_PARTS if name in fields}
    return fields | parts | {name: key.unseal_text(fields[name]) for name in _SEALED_TEXT}


def session_values(fields: dict[str, Any], key: Cipher) -> dict[str, Any]:
    """Any of a session's fields, as its row holds them."""
    given = {name: value for name, value in fields.items() if value is not None}
    texts = {name: key.seal_text(given[name]) for name in _SEALED_TEXT if name in given}
    return fields | texts | {name: key.seal(given[name]) for name in _SEALED_PARTS if name in given}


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
    values = session_values({name: fields[name] for name in (*_SEALED_TEXT, *_SEALED_PARTS)}, new)
    change = update(sessions).where(sessions.c.id == session_id)
    connection.execute(change.values(**values, data_key=keyring.add(connection, new)))
    erase_key(connection, session.data_key)
