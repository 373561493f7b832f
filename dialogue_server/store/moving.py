"""Filing a conversation, or its later turns, under the person who really spoke."""

import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from dialogue_server.conversation.errors import ConflictError, UnknownTurnError
from dialogue_server.store import chores
from dialogue_server.store.contents import (
    SEALED,
    replace_key,
    resealed,
    turn_at,
    unquote,
    unquote_everywhere,
)
from dialogue_server.store.encryption import Cipher, Keyring
from dialogue_server.store.retention import expiry
from dialogue_server.store.reviews import add_action
from dialogue_server.store.studies import terms_of
from dialogue_server.store.tables import actions, reviews, sessions, turns


def checked_terms(
    connection: Connection, keyring: Keyring, session_id: str, participant: str | None, first: int
) -> dict[str, Any]:
    """Those of the receiver. It locks them, and the conversation."""
    terms: dict[str, Any] = dict.fromkeys(("study", "participant", "condition", "writer"))
    terms |= {} if participant is None else terms_of(connection, participant, None)
    session, _ = keyring.session(connection, session_id, lock=True)
    if terms["participant"] == session.participant and (participant or first == 1):
        raise ConflictError("This conversation is filed there already.")
    if first > 1 and not connection.scalar(
        select(turns.c["index"]).where(turn_at(session_id, first))
    ):
        raise UnknownTurnError
    return terms


def move(
    connection: Connection,
    keyring: Keyring,
    session_id: str,
    participant: str | None,
    first: int,
    retention_days: int,
) -> str:
    """Returns the id of the conversation that now holds the turns from `first` on.

    A turn keeps the `condition` that it ran under. Recordings follow as a chore.
    """
    terms = checked_terms(connection, keyring, session_id, participant, first)
    session, key = keyring.session(connection, session_id)
    terms["mode"] = session.mode
    if participant is None:
        terms["expires_at"] = expiry(connection, retention_days)
    if first > 1:
        receiver = _split(connection, keyring, session, key, first, terms)
        add_action(connection, session_id, "moved_out", str(first))
    else:
        receiver = session_id
        if session.participant:  # the situation was theirs, and so was what the greeting quotes
            terms["situation"] = None
        connection.execute(update(sessions).where(sessions.c.id == session_id).values(terms))
        unquote(connection, keyring, session_id)
    unquote_everywhere(connection, keyring, session_id)
    add_action(connection, receiver, "moved_in", str(first))
    chores.add(connection, "recordings", [session_id, first, receiver])
    chores.add(connection, "traces")
    return receiver


def _split(
    connection: Connection,
    keyring: Keyring,
    session: Row[Any],
    old: Cipher,
    first: int,
    terms: dict[str, Any],
) -> str:
    """Both halves are over: the robot's history belongs to neither person alone."""
    later = {t: (t.c.session_id == session.id) & (t.c["index"] >= first) for t in (turns, reviews)}
    opening = connection.execute(select(turns).where(turn_at(session.id, first))).one()
    receiver, new, now = uuid.uuid4().hex, Cipher(), datetime.now(UTC)
    began = opening.created_at - timedelta(milliseconds=opening.speech_ms or 0)
    heading = {"id": receiver, "created_at": began, "robot_name": session.robot_name}
    heading |= {"ended_at": now, "data_key": keyring.add(connection, new)}
    connection.execute(insert(sessions).values(heading | terms))
    for table, which in later.items():
        for row in connection.execute(select(table).where(which)).all():
            values = row._asdict() | resealed(row, SEALED[table], old, new)
            values |= {"session_id": receiver, "index": values["index"] - first + 1}
            if table is turns:
                values |= _without_the_past(row, old, new, first)
            connection.execute(insert(table).values(values))
    connection.execute(delete(turns).where(later[turns]))
    since = (actions.c.session_id == session.id) & (actions.c.at >= began)
    for action in connection.execute(select(actions).where(since)).all():
        names_turn = action.action in ("approve", "edit", "replace")
        value = str(int(action.value) - first + 1) if names_turn else action.value
        if not names_turn or int(action.value) >= first:
            change = update(actions).where(actions.c.id == action.id)
            connection.execute(change.values(session_id=receiver, value=value))
    ended = session.ended_at or now
    connection.execute(update(sessions).where(sessions.c.id == session.id).values(ended_at=ended))
    replace_key(connection, keyring, session.id)
    return receiver


def _without_the_past(row: Row[Any], old: Cipher, new: Cipher, first: int) -> dict[str, Any]:
    """A cause that was found in an earlier turn quotes the other person."""
    content = old.unseal(row.content)
    own = [c | {"turn": c["turn"] - first + 1} for c in content["causes"] if c["turn"] >= first]
    values: dict[str, Any] = {"content": new.seal(content | {"causes": own})}
    explanation = old.unseal(row.explanation) or {}
    quoted = {cause for graph in explanation.get("graphs", []) for cause in graph["causes"]}
    if len(own) < len(content["causes"]) or not quoted <= {cause["text"] for cause in own}:
        values["explanation"] = None
    return values
