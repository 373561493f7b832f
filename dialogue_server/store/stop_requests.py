"""A person's spoken request that their voice be recorded no more."""

from datetime import UTC, datetime

from pydantic import BaseModel
from sqlalchemy import Connection, select, update

from dialogue_server.store.database import Database
from dialogue_server.store.encryption import Keyring
from dialogue_server.store.participants import enrolled, participant_in, save, with_consent
from dialogue_server.store.reviews import add_action
from dialogue_server.store.tables import sessions

_MOST_LISTED = 100


class StopRequest(BaseModel):
    session: str
    study: str | None
    participant: str | None
    at: datetime


class StopRequests:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def make(self, session_id: str) -> bool:
        """Whether their voice was being kept.

        Earlier recordings wait for staff: a mishearing or a bystander must not erase them for good.
        """
        this = sessions.c.id == session_id
        with self._database.writing() as connection:
            if pseudonym := connection.scalar(select(sessions.c.participant).where(this)):
                enrolled(connection, pseudonym, lock=True)
            self._keyring.session(connection, session_id, lock=True)
            add_action(connection, session_id, "stop_recording", None)
            return carry_out(connection, self._keyring, session_id, datetime.now(UTC))

    def unseen(self) -> list[StopRequest]:
        """The latest that no operator has acknowledged."""
        query = select(sessions.c.id.label("session"), sessions.c.study, sessions.c.participant)
        query = query.add_columns(sessions.c.recording_stopped_at.label("at"))
        query = query.where(sessions.c.stop_seen.is_(False))
        latest = query.order_by(sessions.c.recording_stopped_at.desc()).limit(_MOST_LISTED)
        with self._database.reading() as connection:
            rows = connection.execute(latest).all()
        return [StopRequest(**row._asdict()) for row in rows]

    def acknowledge(self, session_id: str, seen: bool = True) -> None:
        asked = update(sessions).where(
            sessions.c.id == session_id, sessions.c.stop_seen.is_not(None)
        )
        with self._database.writing() as connection:
            connection.execute(asked.values(stop_seen=seen))


def carry_out(connection: Connection, keyring: Keyring, session_id: str, at: datetime) -> bool:
    """For whoever the conversation is now filed under."""
    this = sessions.c.id == session_id
    connection.execute(
        update(sessions).where(this).values(recording_stopped_at=at, stop_seen=False)
    )
    if not (pseudonym := connection.scalar(select(sessions.c.participant).where(this))):
        return False
    before = participant_in(connection, keyring, pseudonym, lock=True)
    if not before.consent_history[-1].spoken:
        silent = before.consent.model_copy(update={"audio": False})
        save(connection, keyring, with_consent(before, silent, "self", spoken=True))
    return before.consent.audio
