"""`Records` in a database, and the way to everything else that is kept."""

import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

import numpy as np
from sqlalchemy import Connection, insert, select, update
from sqlalchemy.exc import IntegrityError

from dialogue_server.causality.explanation import Explanation
from dialogue_server.conversation.errors import (
    ConflictError,
    OvertakenError,
    RefusedError,
    UnknownTurnError,
)
from dialogue_server.conversation.history import goes_unanswered
from dialogue_server.conversation.records import Mode, Receipt, Session, Turn
from dialogue_server.persona.pace import Pace
from dialogue_server.persona.persona import Persona, layered
from dialogue_server.settings import Settings
from dialogue_server.store import chores, moving, quotations, visits
from dialogue_server.store.archive import Archive
from dialogue_server.store.contents import (
    TURN_COLUMNS,
    session_fields,
    session_values,
    turn_at,
    turn_fields,
    turn_values,
)
from dialogue_server.store.database import Database
from dialogue_server.store.designs import dumped, terms_of
from dialogue_server.store.encryption import Cipher, Keyring, read_passphrase
from dialogue_server.store.erasure import Eraser
from dialogue_server.store.errors import EndedError
from dialogue_server.store.files import make_private
from dialogue_server.store.keys import Keys
from dialogue_server.store.memories import Memories, mark_undrawn, memories_in, recalls
from dialogue_server.store.participants import consent_of, enrolled, participant_in
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.retention import expiry
from dialogue_server.store.reviews import Reviews
from dialogue_server.store.setups import Setups
from dialogue_server.store.stop_requests import StopRequests
from dialogue_server.store.studies import Studies
from dialogue_server.store.tables import AnyRow, sessions, turns


class Store:
    def __init__(
        self,
        home: Path,
        url: str | None = None,
        retention_days: int = 0,
        passphrase: str | None = None,
    ) -> None:
        self.home, self.database = home, (database := Database(home, url))
        self._retention_days = retention_days
        self._process = uuid.uuid4().hex  # among those that share the database
        self._held: set[str] = set()
        try:
            self.keyring = Keyring(database, passphrase)
            self.recordings = Recordings(home, self.keyring)
            self.archive = Archive(database, self.keyring, self.recordings)
            self.erase = Eraser(home, database, self.keyring, self.recordings)
            self.studies = Studies(home, database, self.keyring, self.recordings, self.erase)
            self.memories = Memories(database, self.keyring, self.erase)
            self.stop_requests, self._setups = (
                StopRequests(database, self.keyring),
                Setups(database),
            )
            self.reviews, self.keys = Reviews(database, self.keyring), Keys(database)
            make_private(self.recordings.folder, home / "agents")
            self.erase.finish()
        except BaseException:
            database.close()
            raise

    @classmethod
    def open(cls, settings: Settings) -> Self:
        passphrase = read_passphrase(settings.passphrase_file)
        return cls(settings.home, settings.database, settings.retention_days, passphrase)

    def create(
        self,
        robot_name: str,
        situation: str | None,
        participant: str | None = None,
        condition: str | None = None,
        owner: str | None = None,
        persona: Persona | None = None,
        profile: str | None = None,
    ) -> Session:
        key = Cipher()
        values: dict[str, Any] = {
            "id": (session_id := uuid.uuid4().hex),
            "created_at": datetime.now(UTC),
            "robot_name": robot_name,
            "situation": situation,
            "owner": owner,
            "persona": dumped(persona),
            "profile": profile,
        }
        with self.database.writing() as connection:
            values["expires_at"] = expiry(connection, self._retention_days)
            values |= (
                terms_of(connection, self.keyring, participant, condition) if participant else {}
            )
            values["data_key"] = self.keyring.add(connection, key)
            connection.execute(insert(sessions).values(session_values(values, key)))
            return self._load(connection, session_id, 0)

    def assign(self, session_id: str, participant: str, condition: str | None) -> Session:
        """Bring a conversation into a study, before anything is said in it."""
        with self.database.writing() as connection:
            terms = terms_of(connection, self.keyring, participant, condition)
            if self._change(connection, session_id, **terms, last=1).turns:
                raise ConflictError("This conversation has begun: move it to them instead.")
            return self._load(connection, session_id, 0)

    def check_move(self, session_id: str, participant: str | None, from_turn: int) -> None:
        """Raises whatever `move` would refuse, and changes nothing."""
        with self.database.writing() as connection:
            moving.checked_terms(connection, self.keyring, session_id, participant, from_turn)

    def move(self, session_id: str, participant: str | None, from_turn: int = 1) -> Session:
        """To that participant, or out of any study. Returns the conversation that has the turns."""
        with self.database.writing() as connection:
            receiver = moving.move(
                connection, self.keyring, session_id, participant, from_turn, self._retention_days
            )
        self.erase.finish()
        return self.load(receiver, 0)

    def hand_over(self, session_id: str, from_turn: int, to: str) -> None:
        """Append its later turns to another conversation, and erase their recordings."""
        with self.database.writing() as connection:
            moving.hand_over(connection, self.keyring, session_id, from_turn, to)
        self.erase.finish()

    def set_mode(self, session_id: str, mode: Mode) -> Session:
        with self.database.writing() as connection:
            return self._change(connection, session_id, mode=mode)

    def set_persona(self, session_id: str, persona: Persona | None) -> Session:
        """The caller's own, which its study's is laid over."""
        return self._set(session_id, "persona", dumped(persona))

    def set_profile(self, session_id: str, profile: str | None) -> Session:
        return self._set(session_id, "profile", profile)

    def set_activity(self, session_id: str, script: dict[str, Any] | None) -> Session:
        return self._set(session_id, "activity", script)

    def pace(self, session_id: str) -> Pace | None:
        return self.load(session_id, 0).pace

    def stop_recording(self, session_id: str) -> bool:
        """At the person's own request. Whether their voice was being kept."""
        return self.stop_requests.make(session_id)

    def end(self, session_id: str) -> Session:
        """It takes no further turn or stream. Ending it again changes nothing."""
        with self.database.writing() as connection:
            row, _ = self.keyring.session(connection, session_id, lock=True)
            return self._change(connection, session_id, ended_at=row.ended_at or datetime.now(UTC))

    def load(self, session_id: str, last: int | None = None) -> Session:
        with self.database.reading() as connection:
            return self._load(connection, session_id, last)

    def hold(self, session_id: str) -> Session:
        """For a stream that opens here. One that lingers on another server may write no more."""
        with self.database.writing(durable=False) as connection:
            session = self._change(connection, session_id, holder=self._process)
            if session.ended_at:
                raise EndedError
        self._held.add(session_id)
        return session

    def let_go(self, session_id: str) -> None:
        self._held.discard(session_id)

    def answered(self, session_id: str, receipt: Receipt | None) -> Turn | None:
        """The turn that was stored for this very request, if any."""
        if not receipt:
            return None
        same = (turns.c.session_id == session_id) & (turns.c.receipt_key == receipt.key)
        query = select(*TURN_COLUMNS, turns.c.receipt_content).where(same)
        with self.database.reading() as connection:
            if not (row := connection.execute(query).first()):
                return None
            _, key = self.keyring.session(connection, session_id)
        if key.unseal(row.receipt_content) != receipt.content:
            raise RefusedError(
                "That Idempotency-Key came with other words or audio: give each turn its own."
            )
        return Turn.model_validate(turn_fields(row, key))

    def save_turn(
        self,
        session_id: str,
        turn: Turn,
        explanation: Explanation | None = None,
        durable: bool = True,
        samples: np.ndarray | None = None,
        receipt: Receipt | None = None,
    ) -> None:
        try:
            with self.database.writing(durable) as connection:
                session, key = self._lock_for(connection, session_id, turn)
                keeps_audio = _keeps_audio(connection, session)
                self._setups.keep(connection, turn.setup)
                kept = quotations.noted(connection, session, turn)
                values = turn_values(kept, key) | {"stored_by": self._process}
                if kept is not turn:
                    values["explanation"] = None
                elif explanation:
                    values["explanation"] = key.seal(explanation.model_dump())
                if receipt:
                    values["receipt_key"] = receipt.key
                    values["receipt_content"] = key.seal(receipt.content)
                had_words = select(turns.c.prompted).where(turn_at(session_id, turn.index))
                are_theirs = turn.heard and session.participant
                are_new_words = are_theirs and not connection.scalar(had_words)
                change = update(turns).where(turn_at(session_id, turn.index)).values(values)
                if not connection.execute(change).rowcount:
                    _check_new(session, turn)
                    since = timedelta(milliseconds=turn.timings_ms.get("total", 0))
                    values |= {"session_id": session_id, "created_at": datetime.now(UTC) - since}
                    connection.execute(insert(turns).values(values))
                if are_new_words:
                    mark_undrawn(connection, session, turn.index)
                    if not session.visit:
                        visits.number(connection, session_id)
                # Inside the transaction, so that no deletion can come between check and file.
                if keeps_audio and samples is not None:
                    self.recordings.keep(session_id, turn.index, samples)
        except IntegrityError as error:  # another turn has its receipt
            raise OvertakenError from error

    def explanation(self, session_id: str, index: int) -> Explanation:
        with self.database.reading() as connection:
            _, key = self.keyring.session(connection, session_id)
            query = select(turns.c.explanation).where(turn_at(session_id, index))
            if not (0 < index < 2**31 and (row := connection.execute(query).first())):
                raise UnknownTurnError
        return Explanation.model_validate(key.unseal(row.explanation) or {})

    def encrypt(self, passphrase: str) -> None:
        """Or change the passphrase. After a crash, it can be done again to finish."""
        self.keyring.change_passphrase(passphrase)
        self.recordings.encrypt_the_rest()
        self.compact()

    def compact(self) -> bool:
        """Write the whole database afresh. Whether that is done, or waits for a reader."""
        with self.database.writing() as connection:
            chores.add(connection, "rewrite")
        return self.erase.clear_traces()

    def register_setup(self, details: dict[str, Any]) -> str:
        return self._setups.register(details)

    def setup_for(self, base: str | None, session: Session) -> str | None:
        """The setup that also names this conversation's persona and profile."""
        return self._setups.name_for(base, session)

    def setup(self, name: str) -> dict[str, Any]:
        return self._setups.get(name)

    def close(self) -> None:
        self.database.close()

    def _set(self, session_id: str, name: str, value: Any) -> Session:
        """A client may send the same with every request, which then costs no write."""
        with self.database.reading() as connection:
            if session_fields(*self.keyring.session(connection, session_id))[name] == value:
                return self._load(connection, session_id, 0)
        with self.database.writing() as connection:
            return self._change(connection, session_id, 0, **{name: value})

    def _change(
        self, connection: Connection, session_id: str, last: int = 0, **fields: Any
    ) -> Session:
        _, key = self.keyring.session(connection, session_id, lock=True)
        this = update(sessions).where(sessions.c.id == session_id)
        connection.execute(this.values(session_values(fields, key)))
        return self._load(connection, session_id, last)

    def _load(self, connection: Connection, session_id: str, last: int | None) -> Session:
        row, key = self.keyring.session(connection, session_id)
        query = select(*TURN_COLUMNS).where(turns.c.session_id == session_id)
        latest = connection.execute(query.order_by(turns.c["index"].desc()).limit(last))
        fields = session_fields(row, key)
        fields["turns"] = [turn_fields(each, key) for each in latest][::-1]
        if assigned := fields["assigned"]:
            personas = (Persona(**p) for p in (fields["persona"], assigned["persona"]) if p)
            fields["persona"] = layered(*personas)
            fields["condition"] = row.condition | {"activity": assigned["activity"]}
        if row.participant:
            person = participant_in(connection, self.keyring, row.participant)
            fields |= {"outside_writer": person.consent.allows_outside_writer, "pace": person.pace}
            if recalls(row, person.consent):
                fields["memories"] = memories_in(connection, self.keyring, person.id)
        return Session.model_validate(fields)

    def _lock_for(
        self, connection: Connection, session_id: str, turn: Turn
    ) -> tuple[AnyRow, Cipher]:
        """Keep other writers and deletions out, and refuse a turn made from an outdated history."""
        whose = select(sessions.c.participant).where(sessions.c.id == session_id)
        if pseudonym := connection.scalar(whose):  # all lock a participant before their session
            enrolled(connection, pseudonym, lock=True)
        session, key = self.keyring.session(connection, session_id, lock=True)
        if session_id in self._held and session.holder != self._process:
            raise ConflictError("This conversation has resumed on another server: reconnect.")
        from_here_on = (turns.c.session_id == session_id) & (turns.c["index"] >= turn.index)
        of_others = turns.c.stored_by.is_distinct_from(self._process)
        others = select(*TURN_COLUMNS).where(from_here_on, of_others)
        for row in connection.execute(others.limit(2)).all():
            stored = Turn.model_validate(turn_fields(row, key))
            if stored.index > turn.index or not goes_unanswered(stored, turn.heard):
                raise OvertakenError
        return session, key


def _keeps_audio(connection: Connection, session: AnyRow) -> bool:
    """Refuses a turn that its participant's consent does not cover."""
    if not (pseudonym := session.participant):
        return False
    consent = consent_of(connection, pseudonym, lock=True)
    if not consent.take_part:
        raise ConflictError(f"{pseudonym} has withdrawn from the study, so nothing more is kept.")
    # The robot has told them that it has stopped, and the screens go on saying so.
    return consent.audio and not session.recording_stopped_at


def _check_new(session: AnyRow, turn: Turn) -> None:
    if session.ended_at:
        raise EndedError
    if session.participant and not turn.condition:
        raise ConflictError("That was said before the participant was assigned, so it is not kept.")
