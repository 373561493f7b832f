"""A participant's row: what they agreed to, and sealed beside it, what else is known of them."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from sqlalchemy import ColumnElement, Connection, select, update

from dialogue_server.conversation.errors import NotFoundError
from dialogue_server.conversation.records import Receipt
from dialogue_server.persona.pace import Pace
from dialogue_server.persona.persona import ONE_LINE
from dialogue_server.store.body import Body
from dialogue_server.store.encryption import Keyring, with_key
from dialogue_server.store.tables import AnyRow, participants

Giver = Literal["self", "guardian"]
_Code = Annotated[str, StringConstraints(min_length=1, max_length=40), ONE_LINE]


class Consent(Body):
    take_part: bool = Field(default=False, description="To talk, and have the words kept.")
    audio: bool = Field(default=False, description="To have the voice recorded.")
    training: bool = Field(default=False, description="To have reviewed turns train the model.")
    memory: bool = Field(default=False, description="To be remembered from visit to visit.")
    outside_writer: bool = Field(
        default=False, description="To have the words sent to the lab's outside language model."
    )

    @property
    def allows_training(self) -> bool:
        return self.take_part and self.training

    @property
    def allows_memory(self) -> bool:
        return self.take_part and self.memory

    @property
    def allows_outside_writer(self) -> bool:
        return self.take_part and self.outside_writer


class ConsentEntry(BaseModel):
    at: datetime
    consent: Consent = Field(description="Every part, as it stood from then on.")
    given_by: Giver | None = Field(default=None, description="Null if that was not recorded.")
    spoken: bool = Field(default=False, description="They asked the robot to stop recording.")


class Details(Pace):
    code: _Code | None = Field(default=None, description="The lab's own, for its other data.")


class Participant(Details):
    model_config = ConfigDict(extra="ignore")

    id: str = Field(description="A random pseudonym.")
    study: str
    created_at: datetime
    condition: str
    consent: Consent
    consented_at: datetime
    consent_history: list[ConsentEntry] = Field(description="The oldest first.")
    simulated: bool
    visits: int = Field(default=0, description="Conversations in which they have spoken.")
    receipt: Receipt | None = Field(default=None, exclude=True)  # of the request that enrolled them

    @property
    def pace(self) -> Pace | None:
        own = Pace(rate=self.rate, silence_ms=self.silence_ms)
        return None if own == Pace() else own


_SEALED = {*Details.model_fields, "consent_history"}


def enrolled(connection: Connection, pseudonym: str, lock: bool = False) -> AnyRow:
    """Their row, with nothing unsealed. All lock a participant before their sessions."""
    query = select(participants).where(participants.c.id == pseudonym.strip().upper())
    if row := connection.execute(query.with_for_update() if lock else query).first():
        return row
    raise NotFoundError("There is no such participant. A pseudonym looks like P-7KQ2M9X.")


def consent_of(connection: Connection, pseudonym: str, lock: bool = False) -> Consent:
    return Consent(**enrolled(connection, pseudonym, lock).consent)


def participants_in(
    connection: Connection, keyring: Keyring, which: ColumnElement[bool]
) -> list[Participant]:
    query = with_key(participants).where(which).order_by(participants.c.created_at)
    return [
        Participant(**row._asdict(), **keyring.content(row) or _from_before_histories(row))
        for row in connection.execute(query)
    ]


def participant_in(
    connection: Connection, keyring: Keyring, pseudonym: str, lock: bool = False
) -> Participant:
    this = participants.c.id == enrolled(connection, pseudonym, lock).id
    for participant in participants_in(connection, keyring, this):
        return participant
    raise NotFoundError("That participant has just been deleted.")


def row_of(connection: Connection, keyring: Keyring, participant: Participant) -> dict[str, Any]:
    content = participant.model_dump(mode="json", include=_SEALED)
    content |= {"receipt": participant.receipt}
    return participant.model_dump(exclude=_SEALED) | keyring.sealed_apart(connection, content)


def save(connection: Connection, keyring: Keyring, participant: Participant) -> Participant:
    """It must have been locked."""
    this = participants.c.id == participant.id
    keyring.erase(connection, participants, this)
    values = row_of(connection, keyring, participant)
    connection.execute(update(participants).where(this).values(values))
    return participant


def with_consent(
    before: Participant, consent: Consent, given_by: Giver | None, spoken: bool = False
) -> Participant:
    entry = ConsentEntry(at=datetime.now(UTC), consent=consent, given_by=given_by, spoken=spoken)
    now = {"consent": consent, "consented_at": entry.at}
    return before.model_copy(update=now | {"consent_history": [*before.consent_history, entry]})


def _from_before_histories(row: AnyRow) -> dict[str, Any]:
    """Formats 3 to 5 kept only the latest consent, and not who gave it."""
    return {"consent_history": [{"at": row.consented_at, "consent": row.consent}]}
