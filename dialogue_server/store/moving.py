"""Filing a conversation, or its later turns, under the person who really spoke."""

import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from dialogue_server.conversation.errors import ConflictError, UnknownTurnError
from dialogue_server.conversation.greeting import WELCOME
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
from dialogue_server.store.studies import participant_in, terms_of
from dialogue_server.store.tables import AnyRow, actions, reviews, sessions, turns

_Place = tuple[str, Cipher, int]  # a conversation, its key, and a turn's index
_ON_A_TURN = ("approve", "edit", "replace")  # orders whose value is an index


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


def hand_over(connection: Connection, keyring: Keyring, giver: str, first: int, to: str) -> None:
    """Append the turns from `first` on to another conversation, without their recordings.

    If there is no such turn it does nothing, so that a retry is safe.
    """
    if giver == to:
        raise ConflictError("A conversation cannot hand turns over to itself.")
    whose = connection.scalar(select(sessions.c.participant).where(sessions.c.id == to))
    consent = whose and participant_in(connection, whose, lock=True).consent
    locked = {each: keyring.session(connection, each, lock=True) for each in sorted((giver, to))}
    if not (began := _beginning(connection, giver, first)):
        return
    if consent and not consent.take_part:
        raise ConflictError(f"{whose} has withdrawn from the study, so nothing more is kept.")
    last = connection.scalar(select(func.max(turns.c["index"])).where(turns.c.session_id == to))
    start = (last or 0) + 1
    _transfer(connection, (giver, locked[giver][1], first), (to, locked[to][1], start))
    earliest = min(began, locked[to][0].created_at)
    connection.execute(update(sessions).where(sessions.c.id == to).values(created_at=earliest))
    replace_key(connection, keyring, giver)
    unquote_everywhere(connection, keyring, giver)
    add_action(connection, giver, "moved_out", str(first))
    add_action(connection, to, "handed_in", str(start))
    chores.add(connection, "recordings", [giver, first, None])
    chores.add(connection, "traces")


def _split(
    connection: Connection,
    keyring: Keyring,
    session: AnyRow,
    old: Cipher,
    first: int,
    terms: dict[str, Any],
) -> str:
    """Both halves are over: the robot's history belongs to neither person alone."""
    receiver, new, now = uuid.uuid4().hex, Cipher(), datetime.now(UTC)
    began = _beginning(connection, session.id, first)
    heading = {"id": receiver, "created_at": began, "robot_name": session.robot_name}
    heading |= {"ended_at": now, "data_key": keyring.add(connection, new)}
    connection.execute(insert(sessions).values(heading | terms))
    _transfer(connection, (session.id, old, first), (receiver, new, 1))
    since = (actions.c.session_id == session.id) & (actions.c.at >= began)
    others = update(actions).where(since, actions.c.action.not_in(_ON_A_TURN))
    connection.execute(others.values(session_id=receiver))
    ended = session.ended_at or now
    connection.execute(update(sessions).where(sessions.c.id == session.id).values(ended_at=ended))
    replace_key(connection, keyring, session.id)
    return receiver


def _beginning(connection: Connection, session_id: str, index: int) -> datetime | None:
    """When the person began that turn, if there is one."""
    times = select(turns.c.created_at, turns.c.speech_ms).where(turn_at(session_id, index))
    row = connection.execute(times).first()
    return row.created_at - timedelta(milliseconds=row.speech_ms or 0) if row else None


def _transfer(connection: Connection, source: _Place, target: _Place) -> None:
    """The turns from the source's index on, with their reviews and the orders that name them."""
    (giver, old, first), (receiver, new, start) = source, target
    later = {t: (t.c.session_id == giver) & (t.c["index"] >= first) for t in (turns, reviews)}
    for table, which in later.items():
        for row in connection.execute(select(table).where(which)).all():
            values = row._asdict() | resealed(row, SEALED[table], old, new)
            values |= {"session_id": receiver, "index": values["index"] - first + start}
            if table is turns:
                values |= _without_the_past(row, source, target)
                values |= {"receipt_key": None, "receipt_content": None}
            connection.execute(insert(table).values(values))
    connection.execute(delete(turns).where(later[turns]))
    orders = select(actions).where(actions.c.session_id == giver, actions.c.action.in_(_ON_A_TURN))
    for order in connection.execute(orders).all():
        if int(order.value) >= first:
            values = {"session_id": receiver, "value": str(int(order.value) - first + start)}
            connection.execute(update(actions).where(actions.c.id == order.id).values(values))


def _without_the_past(row: AnyRow, source: _Place, target: _Place) -> dict[str, Any]:
    """A greeting quotes the other person, and so does a cause that was found in an earlier turn."""
    (_, old, first), (_, new, start) = source, target
    content = old.unseal(row.content) | ({"reply": WELCOME} if row.author == "greeting" else {})
    own = [c | {"turn": c["turn"] - first + start} for c in content["causes"] if c["turn"] >= first]
    values: dict[str, Any] = {"content": new.seal(content | {"causes": own})}
    explanation = old.unseal(row.explanation) or {}
    quoted = {cause for graph in explanation.get("graphs", []) for cause in graph["causes"]}
    if len(own) < len(content["causes"]) or not quoted <= {cause["text"] for cause in own}:
        values["explanation"] = None
    return values
