"""Studies, their participants, and what those agreed to."""

import secrets
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator
from sqlalchemy import Connection, insert, select, update
from sqlalchemy.exc import IntegrityError

from dialogue_server.conversation.conditions import Condition, Name
from dialogue_server.conversation.errors import ConflictError, NotFoundError, RefusedError
from dialogue_server.conversation.records import StudyWriter
from dialogue_server.store.database import Database
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.retention import expiry
from dialogue_server.store.tables import participants, sessions, studies
from dialogue_server.versions import retire_agents

_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # none that is misread on a consent form


class Design(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name
    conditions: list[Condition] = Field(min_length=1, max_length=12)
    retention_days: int = Field(default=365, ge=0, le=36_500, description="0 is for ever.")
    writer: StudyWriter | None = Field(default=None, description="Null is the server's own.")

    @field_validator("conditions")
    @classmethod
    def _differ_in_name(cls, conditions: list[Condition]) -> list[Condition]:
        if len({condition.name for condition in conditions}) < len(conditions):
            raise ValueError("two have the same name")
        return conditions


class Study(Design):
    created_at: datetime

    def condition(self, name: str) -> Condition:
        known = {condition.name: condition for condition in self.conditions}
        if name not in known:
            raise RefusedError(f"The conditions of {self.name} are {', '.join(known)}.")
        return known[name]


class Consent(BaseModel):
    model_config = ConfigDict(extra="forbid")

    take_part: bool = Field(default=False, description="To talk, and have the words kept.")
    audio: bool = Field(default=False, description="To have the voice recorded.")
    training: bool = Field(default=False, description="To have reviewed turns train the model.")
    memory: bool = Field(default=False, description="To be greeted with the last topic.")
    outside_writer: bool = Field(
        default=False, description="To have the words sent to the lab's outside language model."
    )

    @property
    def allows_training(self) -> bool:
        return self.take_part and self.training


class Participant(BaseModel):
    id: str = Field(description="A random pseudonym. Nothing else names the person.")
    study: str
    created_at: datetime
    condition: str
    consent: Consent
    consented_at: datetime
    simulated: bool


class Studies:
    def __init__(self, home: Path, database: Database, recordings: Recordings) -> None:
        self._home, self._database, self._recordings = home, database, recordings

    def create(self, design: Design) -> Study:
        study = Study(**dict(design), created_at=datetime.now(UTC))
        try:
            with self._database.writing() as connection:
                connection.execute(insert(studies).values(study.model_dump()))
        except IntegrityError as error:
            raise ConflictError(f"There is already a study called {study.name}.") from error
        return study

    def all(self) -> list[Study]:
        with self._database.reading() as connection:
            rows = connection.execute(select(studies).order_by(studies.c.created_at.desc()))
            return [Study(**row._asdict()) for row in rows]

    def get(self, name: str) -> Study:
        with self._database.reading() as connection:
            return study_in(connection, name)

    def set_writer(self, name: str, writer: StudyWriter | None) -> None:
        """For the conversations that begin from now on."""
        with self._database.writing() as connection:
            study_in(connection, name, lock=True)
            connection.execute(update(studies).where(studies.c.name == name).values(writer=writer))

    def enrol(
        self, name: str, consent: Consent, condition: str | None = None, simulated: bool = False
    ) -> Participant:
        """Unless it is given, the condition is drawn from those with the fewest participants."""
        with self._database.writing() as connection:
            study = study_in(connection, name, lock=True)
            others = connection.execute(select(participants).where(participants.c.study == name))
            sizes = Counter(dict.fromkeys((each.name for each in study.conditions), 0))
            for other in others.all():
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
                simulated=simulated,
            )
            connection.execute(insert(participants).values(participant.model_dump()))
        return participant

    def participants(self, name: str) -> list[Participant]:
        query = select(participants).where(participants.c.study == name)
        with self._database.reading() as connection:
            study_in(connection, name)
            rows = connection.execute(query.order_by(participants.c.created_at))
            return [Participant(**row._asdict()) for row in rows]

    def participant(self, pseudonym: str) -> Participant:
        with self._database.reading() as connection:
            return participant_in(connection, pseudonym)

    def record_consent(self, pseudonym: str, consent: Consent) -> Participant:
        return self.change_consent(pseudonym, consent.model_dump())

    def change_consent(
        self, pseudonym: str, changes: Mapping[str, bool], based_on: datetime | None = None
    ) -> Participant:
        """Only the parts that are named. Withdrawing erases what was kept under them.

        Nothing is granted if it is `based_on` an earlier `consented_at`. A withdrawal always holds.
        """
        with self._database.writing() as connection:
            before = participant_in(connection, pseudonym, lock=True)
            if based_on not in (None, before.consented_at) and any(changes.values()):
                raise ConflictError(
                    f"The consent of {before.id} has changed meanwhile: check it, and try again."
                )
            consent = Consent.model_validate({**before.consent.model_dump(), **changes})
            values = {"consent": consent.model_dump(), "consented_at": datetime.now(UTC)}
            connection.execute(
                update(participants).where(participants.c.id == before.id).values(values)
            )
            if not consent.audio:
                theirs = select(sessions.c.id).where(sessions.c.participant == before.id)
                for session_id in connection.scalars(theirs):
                    self._recordings.erase(session_id)
            if not consent.allows_training:
                retire_agents(self._home, before.id)
            return participant_in(connection, before.id)


def study_in(connection: Connection, name: str, lock: bool = False) -> Study:
    query = select(studies).where(studies.c.name == name)
    if row := connection.execute(query.with_for_update() if lock else query).first():
        return Study(**row._asdict())
    raise NotFoundError("There is no study of that name: `empathos study list` shows them.")


def participant_in(connection: Connection, pseudonym: str, lock: bool = False) -> Participant:
    query = select(participants).where(participants.c.id == pseudonym.strip().upper())
    if row := connection.execute(query.with_for_update() if lock else query).first():
        return Participant(**row._asdict())
    raise NotFoundError("There is no such participant. A pseudonym looks like P-7KQ2M9X.")


def terms_of(connection: Connection, pseudonym: str, condition: str | None) -> dict[str, Any]:
    """The fields of a session that this participant begins now."""
    participant = participant_in(connection, pseudonym, lock=True)
    if not participant.consent.take_part:
        raise ConflictError(f"{participant.id} has not agreed to take part: record consent first.")
    study = study_in(connection, participant.study)
    chosen = study.condition(condition or participant.condition)
    return {
        "study": study.name,
        "participant": participant.id,
        "condition": chosen.model_dump(),
        "mode": "approval" if chosen.wizard else "automatic",
        "writer": study.writer,
        "expires_at": expiry(connection, study.retention_days),
    }
