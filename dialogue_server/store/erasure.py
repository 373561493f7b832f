"""Deleting, at a cost in proportion to what is deleted.

A conversation's rows, recordings and memories go, and their data keys are overwritten. Whatever
takes more than one transaction is first noted in `chores`, so that it is finished after a crash.
"""

import logging
import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, delete, select

from dialogue_server.conversation.errors import UnknownSessionError
from dialogue_server.store import chores, retention
from dialogue_server.store.database import Database, StorageError
from dialogue_server.store.designs import known_study
from dialogue_server.store.encryption import Keyring
from dialogue_server.store.participants import consent_of, enrolled
from dialogue_server.store.quotations import erase_memories, forget_turns
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.tables import memories, participants, sessions, studies
from dialogue_server.versions import retire_agents

log = logging.getLogger(__name__)

_BATCH = 5  # conversations in a transaction, for which other writers wait
_RETRY_SECONDS = 2.0


class Eraser:
    """Each method that deletes returns the ids of the conversations that went."""

    def __init__(
        self, home: Path, database: Database, keyring: Keyring, recordings: Recordings
    ) -> None:
        self._home, self._database = home, database
        self._keyring, self._recordings = keyring, recordings
        self._retrying = threading.Lock()

    def session(self, session_id: str) -> list[str]:
        with self._database.writing() as connection:
            if not (erased := self._erase_some(connection, sessions.c.id == session_id)):
                raise UnknownSessionError
        self.clear_traces()
        return erased

    def participant(self, pseudonym: str) -> list[str]:
        with self._database.writing() as connection:
            chore = chores.add(connection, "participant", enrolled(connection, pseudonym).id)
        erased = self._carry_out(chore)
        self.clear_traces()
        return erased

    def study(self, name: str) -> list[str]:
        with self._database.writing() as connection:
            chore = chores.add(connection, "study", known_study(connection, name).name)
        erased = self._carry_out(chore)
        self.clear_traces()
        return erased

    def expired(self, older_than: timedelta | None = None, trust_clock: bool = False) -> list[str]:
        """With `older_than`, also the conversations outside any study that are."""
        with self._database.writing() as connection:
            now = retention.believed_time(connection, trust_clock)
        with self._database.writing() as connection:
            erase_memories(connection, self._keyring, memories.c.expires_at <= now)
        due = sessions.c.expires_at <= now
        if older_than is not None:
            due |= sessions.c.study.is_(None) & (sessions.c.created_at < now - older_than)
        return self._erase_all(due) + self.finish()

    def finish(self) -> list[str]:
        """Whatever a crash, a full disk or a reader has left undone."""
        with self._database.reading() as connection:
            undone = chores.listed(connection, "participant", "study", "recordings")
        erased = [session_id for chore in undone for session_id in self._carry_out(chore)]
        self.clear_traces()
        return erased

    def clear_traces(self) -> bool:
        """Whether the last copies of erased keys are gone. If not, it goes on trying by itself."""
        try:
            if self._try_clearing():
                return True
        except StorageError as error:
            log.warning("Traces of deleted records remain, until there is room. %s", error)
            return False
        if self._retrying.acquire(blocking=False):
            threading.Thread(target=self._keep_clearing, name="erasure", daemon=True).start()
        return False

    def _try_clearing(self) -> bool:
        with self._database.reading() as connection:
            undone = chores.listed(connection, "traces", "rewrite")
        if rewrites := [chore for chore in undone if chore.kind == "rewrite"]:
            if not self._database.rewrite():
                return False
            with self._database.writing() as connection:
                undone.append(chores.add(connection, "traces"))
                chores.remove(connection, *rewrites)
        if undone:
            if not self._database.scrub():
                return False
            with self._database.writing(durable=False) as connection:
                chores.remove(connection, *undone)
        return True

    def _keep_clearing(self) -> None:
        log.warning("Traces of deleted records remain until another program has done reading")
        try:
            while not (self._database.closed.wait(_RETRY_SECONDS) or self._try_clearing()):
                pass
        except StorageError as error:
            log.warning("Traces of deleted records remain, until there is room. %s", error)
        finally:
            self._retrying.release()

    def _carry_out(self, chore: chores.Chore) -> list[str]:
        if chore.kind == "recordings":
            self._hand_over_recordings(chore)
            return []
        name, whole_study = chore.details, chore.kind == "study"
        theirs = sessions.c[chore.kind] == name
        people = participants.c["study" if whole_study else "id"] == name
        erased: list[str] = []
        if not whole_study:
            retire_agents(self._home, name)
        while True:
            erased += self._erase_all(theirs)
            with self._database.writing() as connection:
                if not chores.take(connection, chore):  # another process has finished it
                    return erased
                if whole_study:
                    study = select(studies).where(studies.c.name == name)
                    connection.execute(study.with_for_update())
                connection.execute(select(participants.c.id).where(people).with_for_update())
                if connection.scalar(select(sessions.c.id).where(theirs).limit(1)):
                    continue  # one was begun meanwhile
                of_them = memories.c.participant.in_(select(participants.c.id).where(people))
                erase_memories(connection, self._keyring, of_them)
                self._keyring.erase(connection, participants, people)
                connection.execute(delete(participants).where(people))
                if whole_study:
                    self._keyring.erase(connection, studies, studies.c.name == name)
                    connection.execute(delete(studies).where(studies.c.name == name))
                chores.remove(connection, chore)
                chores.add(connection, "traces")
            return erased

    def _hand_over_recordings(self, chore: chores.Chore) -> None:
        giver, first, receiver = chore.details
        with self._database.writing() as connection:
            if not chores.take(connection, chore):
                return
            whose = select(sessions.c.participant).where(sessions.c.id == receiver)
            pseudonym = connection.scalar(whose)
            agreed = pseudonym and consent_of(connection, pseudonym, lock=True).audio
            self._recordings.hand_over(giver, first, receiver if agreed else None)
            chores.remove(connection, chore)

    def _erase_all(self, which: ColumnElement[bool]) -> list[str]:
        erased: list[str] = []
        while True:
            began = time.monotonic()
            with self._database.writing() as connection:
                erased += (batch := self._erase_some(connection, which))
            if len(batch) < _BATCH:
                return erased
            time.sleep(time.monotonic() - began)  # SQLite's writers poll, and would never get in

    def _erase_some(self, connection: Connection, which: ColumnElement[bool]) -> list[str]:
        # The newest first, so that few greetings are rewritten only to be deleted.
        chosen = select(sessions.c.id).where(which).order_by(sessions.c.created_at.desc())
        batch: Sequence[str] = connection.scalars(chosen.limit(_BATCH).with_for_update()).all()
        for session_id in batch:
            # Before the rows, so that a crash never leaves audio that nothing points to.
            self._recordings.erase(session_id)
            forget_turns(connection, self._keyring, session_id)
            this = sessions.c.id == session_id
            self._keyring.erase(connection, sessions, this)
            connection.execute(delete(sessions).where(this))
        if batch:
            chores.add(connection, "traces")
        return list(batch)
