"""A study's row, and the terms on which one of its conversations begins."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field, computed_field, field_validator
from sqlalchemy import Connection, select

from dialogue_server.conversation.conditions import Condition, Name
from dialogue_server.conversation.errors import ConflictError, NotFoundError, RefusedError
from dialogue_server.conversation.records import StudyWriter
from dialogue_server.persona.persona import Persona, layered
from dialogue_server.store.body import Body
from dialogue_server.store.encryption import Keyring, with_key
from dialogue_server.store.participants import Consent, enrolled
from dialogue_server.store.retention import expiry
from dialogue_server.store.tables import AnyRow, studies

_UNKNOWN = "There is no study of that name: `empathos study list` shows them."


class Design(Body):
    name: Name
    conditions: list[Condition] = Field(min_length=1, max_length=12)
    retention_days: int = Field(default=365, ge=0, le=36_500, description="0 is for ever.")
    writer: StudyWriter | None = Field(default=None, description="Null is the server's own.")
    persona: Persona | None = Field(
        default=None, exclude=True, description="Over the caller's, and under a condition's."
    )

    @field_validator("conditions")
    @classmethod
    def _differ_in_name(cls, conditions: list[Condition]) -> list[Condition]:
        if len({condition.name for condition in conditions}) < len(conditions):
            raise ValueError("two have the same name")
        return conditions


class PersonaLabel(BaseModel):
    condition: str | None = Field(description="Null for the study's own.")
    name: str | None
    facts: int
    digest: str


class Study(Design):
    created_at: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def personas(self) -> list[PersonaLabel]:
        """Without their text."""
        whose = {None: self.persona} | {each.name: each.persona for each in self.conditions}
        return [
            PersonaLabel(condition=of, name=own.name, facts=len(own.facts), digest=own.digest())
            for of, own in whose.items()
            if own
        ]

    def condition(self, name: str) -> Condition:
        known = {condition.name: condition for condition in self.conditions}
        if name not in known:
            raise RefusedError(f"The conditions of {self.name} are {', '.join(known)}.")
        return known[name]

    def persona_of(self, condition: str | None) -> Persona | None:
        """That condition's own, or with none the study's."""
        return self.condition(condition).persona if condition else self.persona


def known_study(connection: Connection, name: str, lock: bool = False) -> AnyRow:
    """Its row, with nothing unsealed."""
    query = select(studies.c.name, studies.c.retention_days).where(studies.c.name == name)
    if row := connection.execute(query.with_for_update() if lock else query).first():
        return row
    raise NotFoundError(_UNKNOWN)


def studies_in(connection: Connection, keyring: Keyring, name: str | None = None) -> list[Study]:
    query = with_key(studies).order_by(studies.c.created_at.desc())
    rows = connection.execute(query if name is None else query.where(studies.c.name == name))
    return [_study(row, keyring.content(row) or {}) for row in rows]


def study_in(connection: Connection, keyring: Keyring, name: str, lock: bool = False) -> Study:
    if lock:
        known_study(connection, name, lock=True)
    for study in studies_in(connection, keyring, name):
        return study
    raise NotFoundError(_UNKNOWN)


def row_of(connection: Connection, keyring: Keyring, study: Study) -> dict[str, Any]:
    """Personas and scripts are sealed, and the plain columns only name a script."""
    parts = {each.name: _sealed_part(each.persona, each) for each in study.conditions}
    content = {"persona": dumped(study.persona), "conditions": parts}
    plain = study.model_dump(include=set(Study.model_fields))
    return plain | keyring.sealed_apart(connection, content)


def terms_of(
    connection: Connection, keyring: Keyring, pseudonym: str, condition: str | None
) -> dict[str, Any]:
    """The fields of a session that this participant begins now."""
    participant = enrolled(connection, pseudonym, lock=True)
    if not Consent(**participant.consent).take_part:
        raise ConflictError(f"{participant.id} has not agreed to take part: record consent first.")
    study = study_in(connection, keyring, participant.study)
    chosen = study.condition(condition or participant.condition)
    writer = chosen.writer or study.writer
    assigned = _sealed_part(layered(study.persona, chosen.persona), chosen)
    return {
        "study": study.name,
        "participant": participant.id,
        "condition": chosen.model_dump(),
        "assigned": assigned if any(assigned.values()) else None,
        "mode": "approval" if chosen.wizard else "automatic",
        "writer": None if writer == "server" else writer,
        "expires_at": expiry(connection, study.retention_days),
    }


def dumped(persona: Persona | None) -> dict[str, Any] | None:
    return persona.model_dump(mode="json", exclude_defaults=True) if persona else None


def _sealed_part(persona: Persona | None, condition: Condition) -> dict[str, Any]:
    return {"persona": dumped(persona), "activity": condition.activity}


def _study(row: AnyRow, content: dict[str, Any]) -> Study:
    plain = {name: value for name, value in row._asdict().items() if name in Study.model_fields}
    parts = content.get("conditions", {})
    conditions = [each | parts.get(each["name"], {}) for each in row.conditions]
    return Study.model_validate(
        plain | {"conditions": conditions, "persona": content.get("persona")}
    )
