"""What is remembered of each participant. A memory has a data key of its own, and so goes alone."""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, exists, func, insert, select, update

from dialogue_server.conversation.errors import (
    ConflictError,
    NotFoundError,
    RefusedError,
    UnknownTurnError,
)
from dialogue_server.persona.memories import MOST_MEMORIES, Memory
from dialogue_server.persona.persona import MOST_SENTENCE_CHARACTERS, Sentence
from dialogue_server.store import chores
from dialogue_server.store.archive import Scope
from dialogue_server.store.contents import turn_at
from dialogue_server.store.database import Database
from dialogue_server.store.designs import known_study
from dialogue_server.store.encryption import Keyring, with_key
from dialogue_server.store.erasure import Eraser
from dialogue_server.store.participants import Consent, consent_of, enrolled
from dialogue_server.store.quotations import erase_memories, unquote_memories
from dialogue_server.store.retention import expiry
from dialogue_server.store.tables import AnyRow, memories, sessions, turns
from dialogue_server.text import words_of

_SENTENCE: TypeAdapter[str] = TypeAdapter(Sentence)
_CHANGED = "Someone else has changed this memory meanwhile."


class Undrawn(NamedTuple):
    """Turns that were said under consent, and from which no memories have been drawn."""

    session: str
    participant: str
    first: int
    last: int
    data_key: int  # which changes when turns are moved


class Memories:
    def __init__(self, database: Database, keyring: Keyring, eraser: Eraser) -> None:
        self._database, self._keyring, self._eraser = database, keyring, eraser

    def of(self, pseudonym: str) -> list[Memory]:
        """The oldest first."""
        with self._database.reading() as connection:
            return memories_in(connection, self._keyring, enrolled(connection, pseudonym).id)

    def add(
        self, pseudonym: str, text: str, session: str | None = None, turn: int | None = None
    ) -> Memory:
        """The same words are kept once, so a retry is safe."""
        with self._database.writing() as connection:
            person = enrolled(connection, pseudonym, lock=True)
            consent = Consent(**person.consent)
            if not consent.allows_memory:
                part = "`memory`" if consent.take_part else "take part"
                raise ConflictError(f"{person.id} has not agreed to {part}: record consent first.")
            if session:
                source, _ = self._keyring.session(connection, session, lock=True)
                if source.participant != person.id:
                    raise ConflictError(f"That conversation is not {person.id}'s.")
            memory = self._add(connection, person, text, session, turn)
            if not memory:
                raise ConflictError(f"{person.id} has {MOST_MEMORIES} memories: delete one first.")
        self._eraser.clear_traces()
        return memory

    def correct(
        self, pseudonym: str, memory_id: str, text: str, based_on: str | None = None
    ) -> Memory:
        """It keeps its source. Refused if its text is no longer what it is `based_on`."""
        text, this = _checked(text), memories.c.id == memory_id
        with self._database.writing() as connection:
            memory = self._locked(connection, pseudonym, memory_id)
            if memory.text == text:
                return memory
            if based_on not in (None, memory.text):
                raise ConflictError(_CHANGED)
            unquote_memories(connection, self._keyring, [memory_id])
            self._keyring.erase(connection, memories, this)
            sealed = self._keyring.sealed_apart(connection, text)
            connection.execute(update(memories).where(this).values(sealed))
            chores.add(connection, "traces")
        self._eraser.clear_traces()
        return memory.model_copy(update={"text": text})

    def delete(self, pseudonym: str, memory_id: str) -> None:
        with self._database.writing() as connection:
            self._locked(connection, pseudonym, memory_id)
            erase_memories(connection, self._keyring, memories.c.id == memory_id)
        self._eraser.clear_traces()

    def may_recall(self, session_id: str) -> bool:
        with self._database.reading() as connection:
            session, _ = self._keyring.session(connection, session_id)
            return recalls(
                session, session.participant and consent_of(connection, session.participant)
            )

    def undrawn(
        self, idle: timedelta, session_id: str | None = None, participant: str | None = None
    ) -> list[Undrawn]:
        """Of the conversations that have ended, or have had no turn for that long."""
        its = turns.c.session_id == sessions.c.id
        last = select(func.max(turns.c["index"])).where(its).scalar_subquery()
        lately = exists().where(its, turns.c.created_at > datetime.now(UTC) - idle)
        query = select(*sessions.c["id", "participant", "draw_from"], last, sessions.c.data_key)
        query = query.where(sessions.c.draw_from > 0, sessions.c.ended_at.is_not(None) | ~lately)
        query = query.where(*Scope(participant=participant, session=session_id).filters())
        with self._database.reading() as connection:
            return [Undrawn._make(row) for row in connection.execute(query)]

    def mark_drawn(self, undrawn: Undrawn, found: Iterable[tuple[str, int]] = ()) -> list[Memory]:
        """Keep each text with its turn, unless consent or those turns have changed meanwhile."""
        this = sessions.c.id == undrawn.session
        as_it_was = select(sessions.c.id).where(
            this, sessions.c.draw_from == undrawn.first, sessions.c.data_key == undrawn.data_key
        )
        with self._database.writing() as connection:
            try:
                person = enrolled(connection, undrawn.participant, lock=True)
            except NotFoundError:
                return []
            if not connection.scalar(as_it_was.with_for_update()):
                return []
            kept = [self._add(connection, person, t, undrawn.session, index) for t, index in found]
            since = select(func.min(turns.c["index"])).where(
                turns.c.session_id == undrawn.session,
                turns.c["index"] > undrawn.last,
                turns.c.prompted,
            )
            connection.execute(
                update(sessions).where(this).values(draw_from=connection.scalar(since))
            )
        self._eraser.clear_traces()
        return [memory for memory in kept if memory]

    def _add(
        self,
        connection: Connection,
        person: AnyRow,
        text: str,
        session: str | None,
        turn: int | None,
    ) -> Memory | None:
        """When they have too many, the oldest that was drawn gives way. None if none was."""
        text, known = _checked(text), memories_in(connection, self._keyring, person.id)
        if turn is not None and not (
            session and connection.scalar(select(turns.c["index"]).where(turn_at(session, turn)))
        ):
            raise UnknownTurnError
        if same := [memory for memory in known if _wording(memory.text) == _wording(text)]:
            return same[0]
        if len(known) >= MOST_MEMORIES:
            if not (drawn := [memory.id for memory in known if memory.session]):
                return None
            erase_memories(connection, self._keyring, memories.c.id == drawn[0])
        now, days = datetime.now(UTC), known_study(connection, person.study).retention_days
        memory = Memory(id=uuid.uuid4().hex, text=text, created_at=now, session=session, turn=turn)
        row = {"id": memory.id, "participant": person.id, "created_at": now, "turn": turn}
        row |= {"session_id": session, "expires_at": None if session else expiry(connection, days)}
        connection.execute(
            insert(memories).values(row | self._keyring.sealed_apart(connection, text))
        )
        return memory

    def _locked(self, connection: Connection, pseudonym: str, memory_id: str) -> Memory:
        person = enrolled(connection, pseudonym, lock=True)
        for memory in memories_in(connection, self._keyring, person.id):
            if memory.id == memory_id:
                return memory
        raise NotFoundError(f"{person.id} has no such memory: it was deleted, or never made.")


def memories_in(connection: Connection, keyring: Keyring, pseudonym: str) -> list[Memory]:
    query = with_key(memories).where(memories.c.participant == pseudonym)
    return [
        Memory(**row._asdict(), session=row.session_id, text=keyring.content(row))
        for row in connection.execute(query.order_by(memories.c.created_at, memories.c.turn))
    ]


def recalls(session: AnyRow, consent: Consent | None) -> bool:
    return bool(consent and consent.allows_memory and session.condition["recall"])


def mark_undrawn(connection: Connection, session: AnyRow, first: int) -> None:
    """The person has spoken in it, from that turn on."""
    consent = session.participant and consent_of(connection, session.participant)
    if not session.draw_from and recalls(session, consent):
        this = update(sessions).where(sessions.c.id == session.id)
        connection.execute(this.values(draw_from=first))


def _checked(text: str) -> str:
    try:
        return _SENTENCE.validate_python(text)
    except ValidationError as error:
        raise RefusedError(f"A memory has 1 to {MOST_SENTENCE_CHARACTERS} characters.") from error


def _wording(text: str) -> object:
    return words_of(text) or text
