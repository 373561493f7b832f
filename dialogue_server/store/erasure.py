"""Deleting, so that no trace is left in the database, its log or the recordings."""

from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, delete, select, update

from dialogue_server.conversation.errors import UnknownSessionError
from dialogue_server.conversation.greeting import WELCOME
from dialogue_server.store.database import Database
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.studies import participant_in, study_in
from dialogue_server.store.tables import participants, sessions, studies, turns


class Eraser:
    """Each method returns the ids of the conversations that it deleted."""

    def __init__(self, database: Database, recordings: Recordings) -> None:
        self._database, self._recordings = database, recordings

    def session(self, session_id: str) -> list[str]:
        with self._database.writing() as connection:
            if not (erased := self._erase(connection, sessions.c.id == session_id)):
                raise UnknownSessionError
        self._database.scrub()
        return erased

    def participant(self, pseudonym: str) -> list[str]:
        with self._database.writing() as connection:
            pseudonym = participant_in(connection, pseudonym, lock=True).id
            erased = self._erase(connection, sessions.c.participant == pseudonym)
            connection.execute(delete(participants).where(participants.c.id == pseudonym))
        self._database.scrub()
        return erased

    def study(self, name: str) -> list[str]:
        with self._database.writing() as connection:
            study_in(connection, name, lock=True)
            erased = self._erase(connection, sessions.c.study == name)
            connection.execute(delete(participants).where(participants.c.study == name))
            connection.execute(delete(studies).where(studies.c.name == name))
        self._database.scrub()
        return erased

    def expired(self, begun_before: datetime | None = None) -> list[str]:
        """With `begun_before`, also the conversations outside any study that are older."""
        due = sessions.c.expires_at <= datetime.now(UTC)
        if begun_before:
            due |= sessions.c.study.is_(None) & (sessions.c.created_at < begun_before)
        with self._database.writing() as connection:
            erased = self._erase(connection, due)
        if erased:
            self._database.scrub()
        return erased

    def _erase(self, connection: Connection, which: ColumnElement[bool]) -> list[str]:
        chosen = select(sessions.c.id).where(which)
        erased = list(connection.scalars(chosen.with_for_update()))
        for session_id in erased:
            # Before the rows, so that a crash never leaves audio that nothing points to.
            self._recordings.erase(session_id)
            quoting = select(sessions.c.id).where(sessions.c.recalls == session_id)
            greetings = turns.c.session_id.in_(quoting) & (turns.c.author == "greeting")
            connection.execute(update(turns).where(greetings).values(reply=WELCOME))
            connection.execute(
                update(sessions).where(sessions.c.recalls == session_id).values(recalls=None)
            )
            connection.execute(delete(sessions).where(sessions.c.id == session_id))
        return erased
