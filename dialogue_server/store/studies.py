"""Studies, their participants, and what those agreed to."""

import secrets
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, insert, select, update
from sqlalchemy.exc import IntegrityError

from dialogue_server.conversation.conditions import Condition
from dialogue_server.conversation.errors import ConflictError, RefusedError
from dialogue_server.conversation.records import Receipt, StudyWriter
from dialogue_server.persona.activities.library import activity_of
from dialogue_server.persona.persona import NO_PERSONA, Persona
from dialogue_server.store import chores, designs
from dialogue_server.store.database import Database
from dialogue_server.store.designs import Design, Study, known_study, studies_in, study_in
from dialogue_server.store.encryption import Keyring
from dialogue_server.store.erasure import Eraser
from dialogue_server.store.participants import (
    Consent,
    ConsentEntry,
    Details,
    Giver,
    Participant,
    enrolled,
    participant_in,
    participants_in,
    row_of,
    save,
    with_consent,
)
from dialogue_server.store.quotations import forget_person
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.reviews import check_unchanged
from dialogue_server.store.tables import participants, sessions, studies
from dialogue_server.versions import retire_agents
from model_kit.documents import first_problem

__all__ = ["Consent", "Design", "Details", "Participant", "Studies", "Study"]

_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # none that is misread on a consent form


class Studies:
    def __init__(
        self,
        home: Path,
        database: Database,
        keyring: Keyring,
        recordings: Recordings,
        eraser: Eraser,
    ) -> None:
        self._home, self._database, self._keyring = home, database, keyring
        self._recordings, self._eraser = recordings, eraser

    def create(self, design: Design) -> Study:
        study = Study(**dict(design), created_at=datetime.now(UTC))
        study.conditions = [_with_activity_checked(each) for each in study.conditions]
        try:
            with self._database.writing() as connection:
                row = designs.row_of(connection, self._keyring, study)
                connection.execute(insert(studies).values(row))
        except IntegrityError as error:
            raise ConflictError(f"There is already a study called {study.name}.") from error
        return study

    def all(self) -> list[Study]:
        with self._database.reading() as connection:
            return studies_in(connection, self._keyring)

    def get(self, name: str) -> Study:
        with self._database.reading() as connection:
            return study_in(connection, self._keyring, name)

    def set_writer(self, name: str, writer: StudyWriter | None) -> None:
        """For the conversations that begin from now on."""
        with self._database.writing() as connection:
            known_study(connection, name, lock=True)
            connection.execute(update(studies).where(studies.c.name == name).values(writer=writer))

    def set_persona(
        self,
        name: str,
        persona: Persona | None,
        condition: str | None = None,
        based_on: str | None = None,
    ) -> None:
        """The study's or one condition's, for the conversations that begin from now on.

        Refused if it is `based_on` the digest of one that has since been changed.
        """
        persona, this = None if persona == NO_PERSONA else persona, studies.c.name == name
        with self._database.writing() as connection:
            study = study_in(connection, self._keyring, name, lock=True)
            stored = study.persona_of(condition)
            if based_on not in (None, (stored or NO_PERSONA).digest()) and stored != persona:
                raise ConflictError("Someone else has changed this persona meanwhile.")
            if condition:
                study.conditions = [
                    each.model_copy(update={"persona": persona}) if each.name == condition else each
                    for each in study.conditions
                ]
            else:
                study.persona = persona
            self._keyring.erase(connection, studies, this)
            row = designs.row_of(connection, self._keyring, study)
            connection.execute(update(studies).where(this).values(row))
            chores.add(connection, "traces")
        self._eraser.clear_traces()

    def enrol(
        self,
        name: str,
        consent: Consent,
        condition: str | None = None,
        simulated: bool = False,
        given_by: Giver | None = None,
        details: Details | None = None,
        receipt: Receipt | None = None,
    ) -> Participant:
        """Unless it is given, the condition is drawn from those with the fewest participants.

        A request whose `receipt` is known gets the participant whom it enrolled.
        """
        with self._database.writing() as connection:
            study = study_in(connection, self._keyring, name, lock=True)
            if receipt and (earlier := self._enrolled_by(connection, name, receipt)):
                return earlier
            others = select(participants.c.condition, participants.c.simulated)
            sizes = Counter(dict.fromkeys((each.name for each in study.conditions), 0))
            for other in connection.execute(others.where(participants.c.study == name)).all():
                if other.simulated != simulated:
                    raise ConflictError(
                        "Real and simulated participants cannot share a study: make another."
                    )
                sizes[other.condition] += 1
            fewest = [each for each, size in sizes.items() if size == min(sizes.values())]
            participant = Participant(
                id="P-" + "".join(secrets.choice(_LETTERS) for _ in range(7)),
                study=name,
                created_at=(now := datetime.now(UTC)),
                condition=study.condition(condition or secrets.choice(fewest)).name,
                consent=consent,
                consented_at=now,
                consent_history=[ConsentEntry(at=now, consent=consent, given_by=given_by)],
                simulated=simulated,
                receipt=receipt,
                **(details or Details()).model_dump(include=set(Details.model_fields)),
            )
            self._check_code(connection, participant)
            row = row_of(connection, self._keyring, participant)
            connection.execute(insert(participants).values(row))
        return participant

    def participants(self, name: str) -> list[Participant]:
        with self._database.reading() as connection:
            known_study(connection, name)
            return participants_in(connection, self._keyring, participants.c.study == name)

    def participant(self, pseudonym: str) -> Participant:
        with self._database.reading() as connection:
            return participant_in(connection, self._keyring, pseudonym)

    def recordings_of(self, pseudonym: str) -> int:
        """How many are kept."""
        with self._database.reading() as connection:
            theirs = sessions.c.participant == enrolled(connection, pseudonym).id
            ids = connection.scalars(select(sessions.c.id).where(theirs)).all()
        return sum(len(self._recordings.indexes(session_id)) for session_id in ids)

    def change_details(
        self, pseudonym: str, changes: Mapping[str, Any], based_on: Mapping[str, Any] | None = None
    ) -> Participant:
        """Only the parts that are named. Refused if one is no longer what it is `based_on`."""
        checked = Details.model_validate(changes).model_dump(exclude_unset=True)
        with self._database.writing() as connection:
            known_study(connection, enrolled(connection, pseudonym).study, lock=True)  # for codes
            before = participant_in(connection, self._keyring, pseudonym, lock=True)
            check_unchanged(dict(before), checked, based_on or {})
            self._check_code(connection, after := before.model_copy(update=checked))
            return save(connection, self._keyring, after)

    def record_consent(
        self, pseudonym: str, consent: Consent, given_by: Giver | None = None
    ) -> Participant:
        return self.change_consent(pseudonym, consent.model_dump(), given_by=given_by)

    def change_consent(
        self,
        pseudonym: str,
        changes: Mapping[str, bool],
        based_on: datetime | None = None,
        given_by: Giver | None = None,
    ) -> Participant:
        """Only the parts that are named. Withdrawing erases what was kept under them.

        Nothing is granted if it is `based_on` an earlier `consented_at`. A withdrawal always holds.
        """
        with self._database.writing() as connection:
            before = participant_in(connection, self._keyring, pseudonym, lock=True)
            if based_on not in (None, before.consented_at) and any(changes.values()):
                raise ConflictError(
                    f"The consent of {before.id} has changed meanwhile: check it, and try again."
                )
            consent = Consent.model_validate({**before.consent.model_dump(), **changes})
            after = save(connection, self._keyring, with_consent(before, consent, given_by))
            if "audio" in changes and not consent.audio:
                theirs = select(sessions.c.id).where(sessions.c.participant == before.id)
                for session_id in connection.scalars(theirs):
                    self._recordings.erase(session_id)
            if changes.keys() & {"memory", "take_part"} and not consent.allows_memory:
                forget_person(connection, self._keyring, before.id)
            if not consent.allows_training:
                retire_agents(self._home, before.id)
        self._eraser.clear_traces()
        return after

    def _enrolled_by(
        self, connection: Connection, study: str, receipt: Receipt
    ) -> Participant | None:
        for person in participants_in(connection, self._keyring, participants.c.study == study):
            if person.receipt == receipt:
                return person
            if person.receipt and person.receipt.key == receipt.key:
                raise RefusedError(
                    f"An earlier try enrolled {person.id}, with other details: correct those, or "
                    "enrol anew if this is someone else."
                )
        return None

    def _check_code(self, connection: Connection, person: Participant) -> None:
        if not person.code:
            return
        others = (participants.c.study == person.study) & (participants.c.id != person.id)
        for other in participants_in(connection, self._keyring, others):
            if other.code and other.code.casefold() == person.code.casefold():
                raise ConflictError(f"{other.id} has that code already.")


def _with_activity_checked(condition: Condition) -> Condition:
    """A shipped script is copied too, so that no upgrade changes a running study's questions."""
    if condition.activity is None:
        return condition
    try:
        script = activity_of(condition.activity).model_dump(mode="json", exclude_defaults=True)
    except ValueError as error:
        raise RefusedError(f"The activity of {condition.name}: {first_problem(error)}.") from error
    return condition.model_copy(update={"activity": script})
