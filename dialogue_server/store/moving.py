"""Filing a conversation, or its later turns, under the person who really spoke."""

import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from dialogue_server.conversation.errors import ConflictError, UnknownTurnError
from dialogue_server.store import chores, stop_requests, visits
from dialogue_server.store.contents import (
    SEALED,
    replace_key,
    resealed,
    session_fields,
    session_values,
    turn_at,
)
from dialogue_server.store.designs import terms_of
from dialogue_server.store.encryption import Cipher, Keyring
from dialogue_server.store.memories import mark_undrawn
from dialogue_server.store.participants import consent_of, enrolled
from dialogue_server.store.quotations import blank, forget_turns, quotes_the_past, unquote
from dialogue_server.store.retention import expiry
from dialogue_server.store.reviews import add_action
from dialogue_server.store.tables import AnyRow, actions, reviews, sessions, turns

_Place = tuple[str, Cipher, int]  # a conversation, its key, and a turn's index
_OF_A_STUDY = ("study", "participant", "condition", "assigned", "writer")
_ON_A_TURN = ("approve", "edit", "replace")  # orders whose value is an index


def checked_terms(
    connection: Connection, keyring: Keyring, session_id: str, participant: str | None, first: int
) -> dict[str, Any]:
    """Those of the receiver. It locks them, and the conversation."""
    terms: dict[str, Any] = dict.fromkeys(_OF_A_STUDY)
    _lock_people(connection, [session_id], participant)
    terms |= {} if participant is None else terms_of(connection, keyring, participant, None)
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
    began = _beginning(connection, session_id, first) if first > 1 else None
    if began:
        receiver = _split(connection, keyring, (session, key), first, began, terms)
        add_action(connection, session_id, "moved_out", str(first))
    else:
        receiver = session_id
        if session.participant:  # the situation was theirs, and so was what the greeting quotes
            terms["situation"] = None
        visits.release(connection, session_id)
        this = update(sessions).where(sessions.c.id == session_id)
        connection.execute(this.values(session_values(terms, key)))
        unquote(connection, keyring, session_id)
    _settle(connection, keyring, (session, first), (receiver, 1), began)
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
    _lock_people(connection, [giver, to])
    consent = whose and consent_of(connection, whose)
    locked = {each: keyring.session(connection, each, lock=True) for each in sorted((giver, to))}
    if not (began := _beginning(connection, giver, first)):
        return
    if consent and not consent.take_part:
        raise ConflictError(f"{whose} has withdrawn from the study, so nothing more is kept.")
    last = connection.scalar(select(func.max(turns.c["index"])).where(turns.c.session_id == to))
    start = (last or 0) + 1
    _transfer(
        connection, locked[giver][0], (giver, locked[giver][1], first), (to, locked[to][1], start)
    )
    earliest = min(began, locked[to][0].created_at)
    connection.execute(update(sessions).where(sessions.c.id == to).values(created_at=earliest))
    replace_key(connection, keyring, giver)
    _settle(connection, keyring, (locked[giver][0], first), (to, start), began)
    add_action(connection, giver, "moved_out", str(first))
    add_action(connection, to, "handed_in", str(start))
    chores.add(connection, "recordings", [giver, first, None])
    chores.add(connection, "traces")


def _lock_people(
    connection: Connection, session_ids: list[str], another: str | None = None
) -> None:
    whose = connection.scalars(select(sessions.c.participant).where(sessions.c.id.in_(session_ids)))
    for pseudonym in sorted(filter(None, {*whose, another})):
        enrolled(connection, pseudonym, lock=True)


def _settle(
    connection: Connection,
    keyring: Keyring,
    source: tuple[AnyRow, int],
    target: tuple[str, int],
    began: datetime | None,
) -> None:
    """Memories, visits and a request to stop recording belong to whoever really spoke."""
    (giver, first), (receiver, start) = source, target
    forget_turns(connection, keyring, giver.id, first)
    for session_id in (giver.id, receiver):
        visits.number(connection, session_id)
    if _beginning(connection, receiver, start):
        mark_undrawn(connection, keyring.session(connection, receiver)[0], start)
    if (asked_at := giver.recording_stopped_at) and not (began and asked_at < began):
        stop_requests.carry_out(connection, keyring, receiver, asked_at)


def _split(
    connection: Connection,
    keyring: Keyring,
    giver: tuple[AnyRow, Cipher],
    first: int,
    began: datetime,
    terms: dict[str, Any],
) -> str:
    """Both halves are over: the robot's history belongs to neither person alone."""
    receiver, new, now = uuid.uuid4().hex, Cipher(), datetime.now(UTC)
    session, old = giver
    heading = {"id": receiver, "created_at": began, "robot_name": session.robot_name}
    heading |= {"ended_at": now, "data_key": keyring.add(connection, new)}
    heading |= {"profile": session.profile, "activity": session_fields(session, old)["activity"]}
    connection.execute(insert(sessions).values(session_values(heading | terms, new)))
    _transfer(connection, session, (session.id, old, first), (receiver, new, 1))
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


def _transfer(connection: Connection, session: AnyRow, source: _Place, target: _Place) -> None:
    """The turns from the source's index on, with their reviews and the orders that name them."""
    (giver, old, first), (receiver, new, start) = source, target
    later = {t: (t.c.session_id == giver) & (t.c["index"] >= first) for t in (turns, reviews)}
    for table, which in later.items():
        for row in connection.execute(select(table).where(which)).all():
            values = row._asdict() | resealed(row, SEALED[table], old, new)
            values |= {"session_id": receiver, "index": values["index"] - first + start}
            if table is turns:
                values |= _without_the_past(session, row, source, target)
                values |= {"receipt_key": None, "receipt_content": None}
            connection.execute(insert(table).values(values))
    connection.execute(delete(turns).where(later[turns]))
    orders = select(actions).where(actions.c.session_id == giver, actions.c.action.in_(_ON_A_TURN))
    for order in connection.execute(orders).all():
        if int(order.value) >= first:
            values = {"session_id": receiver, "value": str(int(order.value) - first + start)}
            connection.execute(update(actions).where(actions.c.id == order.id).values(values))


def _without_the_past(
    session: AnyRow, row: AnyRow, source: _Place, target: _Place
) -> dict[str, Any]:
    """A reply may quote the other person, and so does a cause from an earlier turn."""
    (_, old, first), (_, new, start) = source, target
    content = old.unseal(row.content)
    if quotes := quotes_the_past(session, row.author, content):
        content |= blank(row.author)
    own = [c | {"turn": c["turn"] - first + start} for c in content["causes"] if c["turn"] >= first]
    values: dict[str, Any] = {"content": new.seal(content | {"causes": own})}
    explanation = old.unseal(row.explanation) or {}
    quoted = {cause for graph in explanation.get("graphs", []) for cause in graph["causes"]}
    if (
        quotes
        or len(own) < len(content["causes"])
        or not quoted <= {cause["text"] for cause in own}
    ):
        values["explanation"] = None
    return values
