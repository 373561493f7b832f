"""`Records` in a database, and the way to everything else that is kept."""

import hashlib
import json
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

import numpy as np
from sqlalchemy import Connection, exists, insert, select, update
from sqlalchemy.exc import IntegrityError

from dialogue_server.causality.explanation import Explanation
from dialogue_server.conversation.errors import (
    ConflictError,
    NotFoundError,
    OvertakenError,
    RefusedError,
    UnknownSessionError,
    UnknownTurnError,
)
from dialogue_server.conversation.greeting import welcome
from dialogue_server.conversation.history import goes_unanswered
from dialogue_server.conversation.records import Mode, Receipt, Session, Turn
from dialogue_server.conversation.utterance import Line
from dialogue_server.settings import Settings
from dialogue_server.store.archive import Archive
from dialogue_server.store.database import Database
from dialogue_server.store.erasure import Eraser
from dialogue_server.store.keys import Keys
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.reviews import Reviews
from dialogue_server.store.studies import Studies, expiry, participant_in, terms_of
from dialogue_server.store.tables import sessions, setups, turns

_TURN = turns.c[tuple(Turn.model_fields)]


class Store:
    def __init__(self, home: Path, url: str | None = None, retention_days: int = 0) -> None:
        self.database, self.recordings = Database(home, url), Recordings(home)
        self.studies = Studies(self.database, self.recordings)
        self.archive = Archive(self.database, self.recordings)
        self.erase = Eraser(self.database, self.recordings)
        self.reviews, self.keys = Reviews(self.database), Keys(self.database)
        self._retention_days = retention_days
        self._process = uuid.uuid4().hex  # among those that share the database
        self._held: set[str] = set()

    @classmethod
    def open(cls, settings: Settings) -> Self:
        return cls(settings.home, settings.database, settings.retention_days)

    def create(
        self,
        robot_name: str,
        situation: str | None,
        participant: str | None = None,
        condition: str | None = None,
        owner: str | None = None,
    ) -> Session:
        values = {
            "id": (session_id := uuid.uuid4().hex),
            "created_at": datetime.now(UTC),
            "robot_name": robot_name,
            "situation": situation,
            "expires_at": expiry(self._retention_days),
            "owner": owner,
        }
        with self.database.writing() as connection:
            values |= terms_of(connection, participant, condition) if participant else {}
            connection.execute(insert(sessions).values(values))
            return _load(connection, session_id, 0)

    def assign(self, session_id: str, participant: str, condition: str | None) -> Session:
        """Bring a conversation into a study. What was said before would lack their consent."""
        with self.database.writing() as connection:
            terms = terms_of(connection, participant, condition)
            if _load(connection, session_id, 1).turns:
                raise ConflictError("This conversation has begun: end it, and assign the next.")
            connection.execute(update(sessions).where(sessions.c.id == session_id).values(terms))
            return _load(connection, session_id, 0)

    def set_mode(self, session_id: str, mode: Mode) -> Session:
        with self.database.writing() as connection:
            this = sessions.c.id == session_id
            connection.execute(update(sessions).where(this).values(mode=mode))
            return _load(connection, session_id, 0)

    def load(self, session_id: str, last: int | None = None) -> Session:
        with self.database.reading() as connection:
            return _load(connection, session_id, last)

    def hold(self, session_id: str) -> Session:
        """For a stream that opens here. One that lingers on another server may write no more."""
        with self.database.writing(durable=False) as connection:
            this = sessions.c.id == session_id
            connection.execute(update(sessions).where(this).values(holder=self._process))
            session = _load(connection, session_id, 0)
        self._held.add(session_id)
        return session

    def let_go(self, session_id: str) -> None:
        self._held.discard(session_id)

    def answered(self, session_id: str, receipt: Receipt | None) -> Turn | None:
        """The turn that was stored for this very request, if any."""
        if not receipt:
            return None
        same = (turns.c.session_id == session_id) & (turns.c.receipt_key == receipt.key)
        with self.database.reading() as connection:
            row = connection.execute(select(*_TURN, turns.c.receipt_content).where(same)).first()
        if row and row.receipt_content != receipt.content:
            raise RefusedError(
                "That Idempotency-Key came with other words or audio: give each turn its own."
            )
        return Turn.model_validate(row._asdict()) if row else None

    def save_turn(
        self,
        session_id: str,
        turn: Turn,
        explanation: Explanation | None = None,
        durable: bool = True,
        samples: np.ndarray | None = None,
        receipt: Receipt | None = None,
    ) -> None:
        values = turn.model_dump() | {"stored_by": self._process}
        if explanation:
            values["explanation"] = explanation.model_dump()
        if receipt:
            values |= {"receipt_key": receipt.key, "receipt_content": receipt.content}
        same = (turns.c.session_id == session_id) & (turns.c["index"] == turn.index)
        try:
            with self.database.writing(durable) as connection:
                keeps_audio = _keeps_audio(connection, session_id, turn)
                self._lock_for(connection, session_id, turn)
                if not connection.execute(update(turns).where(same).values(values)).rowcount:
                    since = timedelta(milliseconds=turn.timings_ms.get("total", 0))
                    values |= {"session_id": session_id, "created_at": datetime.now(UTC) - since}
                    connection.execute(insert(turns).values(values))
                # Inside the transaction, so that no deletion can come between check and file.
                if keeps_audio and samples is not None:
                    self.recordings.keep(session_id, turn.index, samples)
        except IntegrityError as error:  # another turn has its receipt
            raise OvertakenError from error

    def explanation(self, session_id: str, index: int) -> Explanation:
        last = max((turn.index for turn in self.load(session_id, 1).turns), default=0)
        if not 1 <= index <= last:
            raise UnknownTurnError
        same = (turns.c.session_id == session_id) & (turns.c["index"] == index)
        with self.database.reading() as connection:
            stored = connection.scalar(select(turns.c.explanation).where(same))
        return Explanation.model_validate(stored or {})

    def greeting(self, session_id: str) -> Line | None:
        """For a returning participant who agreed to it, while nothing has been said."""
        with self.database.writing() as connection:
            session = _load(connection, session_id, 1)
            if not (session.participant and session.condition and session.condition.recall):
                return None
            consent = participant_in(connection, session.participant).consent
            talked = exists().where(turns.c.session_id == sessions.c.id, turns.c.heard != "")
            theirs = select(sessions.c.id).where(sessions.c.participant == session.participant)
            last = connection.scalar(theirs.where(talked).order_by(sessions.c.created_at.desc()))
            if session.turns or session.mode == "muted" or not (consent.memory and last):
                return None
            this = sessions.c.id == session_id
            connection.execute(update(sessions).where(this).values(recalls=last))
            return Line(welcome(_load(connection, last, None).turns), "greeting")

    def register_setup(self, details: dict[str, Any]) -> str:
        digest = hashlib.sha256(json.dumps(details, sort_keys=True).encode()).hexdigest()
        name = f"s-{digest[:12]}"
        # Servers that start together race to insert the same row.
        with suppress(IntegrityError), self.database.writing() as connection:
            if not connection.scalar(select(setups.c.id).where(setups.c.id == name)):
                connection.execute(insert(setups).values(id=name, details=details))
        return name

    def setup(self, name: str) -> dict[str, Any]:
        with self.database.reading() as connection:
            if details := connection.scalar(select(setups.c.details).where(setups.c.id == name)):
                return {"id": name, **details}
        raise NotFoundError("No turn has that setup.")

    def close(self) -> None:
        self.database.close()

    def _lock_for(self, connection: Connection, session_id: str, turn: Turn) -> None:
        """Keep other writers and deletions out, and refuse a turn made from an outdated history."""
        this = select(sessions.c.holder).where(sessions.c.id == session_id)
        if not (session := connection.execute(this.with_for_update()).first()):
            raise UnknownSessionError
        if session_id in self._held and session.holder != self._process:
            raise ConflictError("This conversation has resumed on another server: reconnect.")
        from_here_on = (turns.c.session_id == session_id) & (turns.c["index"] >= turn.index)
        others = select(*_TURN).where(
            from_here_on, turns.c.stored_by.is_distinct_from(self._process)
        )
        for row in connection.execute(others.limit(2)).all():
            stored = Turn.model_validate(row._asdict())
            if stored.index > turn.index or not goes_unanswered(stored, turn.heard):
                raise OvertakenError


def _load(connection: Connection, session_id: str, last: int | None) -> Session:
    row = connection.execute(select(sessions).where(sessions.c.id == session_id)).first()
    if row is None:
        raise UnknownSessionError
    query = select(*_TURN).where(turns.c.session_id == session_id)
    query = query.order_by(turns.c["index"].desc()).limit(last)
    stored = [dict(turn) for turn in connection.execute(query).mappings()][::-1]
    agreed = (
        not row.participant or participant_in(connection, row.participant).consent.outside_writer
    )
    return Session.model_validate(row._asdict() | {"turns": stored, "outside_writer": agreed})


def _keeps_audio(connection: Connection, session_id: str, turn: Turn) -> bool:
    """Refuses a turn that its participant's consent does not cover."""
    pseudonym = connection.scalar(select(sessions.c.participant).where(sessions.c.id == session_id))
    if not pseudonym:
        return False
    if not turn.condition:
        raise ConflictError("That was said before the participant was assigned, so it is not kept.")
    consent = participant_in(connection, pseudonym, lock=True).consent
    if not consent.take_part:
        raise ConflictError(f"{pseudonym} has withdrawn from the study, so nothing more is kept.")
    return consent.audio
