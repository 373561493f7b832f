"""Erasing memories, and taking what is erased out of the robot's later words."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from dialogue_server.conversation.greeting import WELCOME
from dialogue_server.conversation.records import Turn
from dialogue_server.store import chores
from dialogue_server.store.contents import replace_key, turn_at
from dialogue_server.store.encryption import Keyring
from dialogue_server.store.tables import AnyRow, memories, quotations, sessions, turns

ERASED = "[erased]"


def blank(author: str | None) -> dict[str, Any]:
    """What replaces the fields of a turn that may hold the quotation."""
    reply = {"greeting": WELCOME, None: ""}.get(author, ERASED)
    return {"reply": reply, "draft": None, "direction": None, "memories": []}


def quotes_the_past(session: AnyRow, author: str | None, content: dict[str, Any]) -> bool:
    """Until format 6, a greeting quoted the conversation that its session `recalls`."""
    return bool(content.get("memories") or (session.recalls and author == "greeting"))


def noted(connection: Connection, session: AnyRow, turn: Turn) -> Turn:
    """The turn as it may be stored. A memory can go while the reply that quotes it is spoken."""
    if not turn.memories:
        return turn
    theirs = memories.c.id.in_(turn.memories) & (memories.c.participant == session.participant)
    kept = set(connection.scalars(select(memories.c.id).where(theirs).with_for_update(read=True)))
    if kept != set(turn.memories):
        return turn.model_copy(update=blank(turn.author))
    known = select(quotations.c.memory).where(quotations.c.session_id == session.id)
    for memory in kept.difference(connection.scalars(known)):
        connection.execute(insert(quotations).values(session_id=session.id, memory=memory))
    return turn


def unquote(
    connection: Connection, keyring: Keyring, session_id: str, only: Collection[str] | None = None
) -> None:
    """Blank its turns that quote those memories or, with none named, anything from before it."""
    session, key = keyring.session(connection, session_id, lock=True)
    its = select(turns.c["index"], turns.c.author, turns.c.content)
    for index, author, sealed in connection.execute(
        its.where(turns.c.session_id == session_id)
    ).all():
        content = key.unseal(sealed)
        named = only is None or not set(only).isdisjoint(content.get("memories", ()))
        if named and quotes_the_past(session, author, content):
            bare = {"content": key.seal(content | blank(author)), "explanation": None}
            connection.execute(update(turns).where(turn_at(session_id, index)).values(bare))
    if only is None:
        connection.execute(update(sessions).where(sessions.c.id == session_id).values(recalls=None))
        connection.execute(delete(quotations).where(quotations.c.session_id == session_id))
    replace_key(connection, keyring, session_id)
    chores.add(connection, "traces")


def unquote_memories(connection: Connection, keyring: Keyring, ids: Collection[str]) -> None:
    of_those = quotations.c.memory.in_(ids)
    quoting = select(quotations.c.session_id).where(of_those).distinct()
    for session_id in sorted(connection.scalars(quoting)):
        unquote(connection, keyring, session_id, ids)
    connection.execute(delete(quotations).where(of_those))


def erase_memories(connection: Connection, keyring: Keyring, which: ColumnElement[bool]) -> int:
    ids = connection.scalars(select(memories.c.id).where(which).with_for_update()).all()
    if ids:
        unquote_memories(connection, keyring, ids)
        keyring.erase(connection, memories, memories.c.id.in_(ids))
        connection.execute(delete(memories).where(memories.c.id.in_(ids)))
        chores.add(connection, "traces")
    return len(ids)


def forget_turns(connection: Connection, keyring: Keyring, session_id: str, first: int = 1) -> None:
    """Erase what was carried out of a conversation, from that turn on, into later ones."""
    later = memories.c.turn.is_(None) | (memories.c.turn >= first)
    erase_memories(connection, keyring, (memories.c.session_id == session_id) & later)
    undrawn = (sessions.c.id == session_id) & (sessions.c.draw_from >= first)
    connection.execute(update(sessions).where(undrawn).values(draw_from=None))
    quoting = select(sessions.c.id).where(sessions.c.recalls == session_id).with_for_update()
    for other in connection.scalars(quoting).all():
        unquote(connection, keyring, other)


def forget_person(connection: Connection, keyring: Keyring, pseudonym: str) -> None:
    """Nothing that they have said so far is drawn from again, even if they agree anew."""
    erase_memories(connection, keyring, memories.c.participant == pseudonym)
    theirs = sessions.c.participant == pseudonym
    undrawn = update(sessions).where(theirs, sessions.c.draw_from.is_not(None))
    connection.execute(undrawn.values(draw_from=None))
    quoting = select(sessions.c.id).where(theirs, sessions.c.recalls.is_not(None))
    for session_id in connection.scalars(quoting).all():
        unquote(connection, keyring, session_id)
