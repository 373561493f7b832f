"""What people add to the record: corrections, notes, operators' actions, and seen alerts."""

import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, Field, field_validator
from sqlalchemy import Connection, delete, insert, select, true, update
from sqlalchemy.exc import IntegrityError

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.conversation.errors import ConflictError, UnknownSessionError, UnknownTurnError
from dialogue_server.conversation.records import Safety
from dialogue_server.store.body import Body
from dialogue_server.store.contents import turn_at
from dialogue_server.store.database import Database
from dialogue_server.store.encryption import Keyring
from dialogue_server.store.tables import actions, reviews, sessions, turns

Remark = Annotated[
    Annotated[str, Field(max_length=2000)] | None,
    AfterValidator(lambda text: (text and text.strip()) or None),
]
Parts = Mapping[str, Any]
_MOST_ALERTS = 100


class Review(Body):
    """It stands beside the turn, which is never changed."""

    emotion: str | None = Field(default=None, description="The right label, changed or confirmed.")
    reply: Remark = Field(default=None, description="What the robot should have said.")
    note: Remark = None

    @field_validator("emotion")
    @classmethod
    def _is_known(cls, emotion: str | None) -> str | None:
        if emotion and emotion not in EMOTIONS:
            raise ValueError(f"choose from {', '.join(sorted(EMOTIONS))}")
        return emotion or None


class Played(Body):
    gestures: list[Annotated[str, Field(min_length=1, max_length=200)]] = Field(
        max_length=100, description="Those that the robot really played, in order."
    )
    spoken: bool | None = Field(default=None, description="False if the reply was only shown.")


class Action(BaseModel):
    at: datetime
    action: str
    value: str | None


class Alert(BaseModel):
    session: str
    turn: int
    at: datetime
    kind: Safety = "crisis"
    participant: str | None = None


class Reviews:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def put(self, session_id: str, index: int, review: Review) -> None:
        """An empty review takes back the one that there was."""
        self.change(session_id, index, review.model_dump())

    def change(
        self, session_id: str, index: int, changes: Parts, based_on: Parts | None = None
    ) -> Review:
        """Only the parts that are named. Refused if one is no longer what it is `based_on`."""
        same = (reviews.c.session_id == session_id) & (reviews.c["index"] == index)
        with self._database.writing() as connection:
            _, key = self._keyring.session(connection, session_id, lock=True)
            if not connection.scalar(select(turns.c["index"]).where(turn_at(session_id, index))):
                raise UnknownTurnError
            stored = key.unseal(connection.scalar(select(reviews.c.content).where(same))) or {}
            check_unchanged(stored, changes, based_on or {})
            review = Review.model_validate({**stored, **changes})
            connection.execute(delete(reviews).where(same))
            if review != Review():
                row = {"session_id": session_id, "index": index, "reviewed_at": datetime.now(UTC)}
                content = key.seal(review.model_dump())
                connection.execute(insert(reviews).values(**row, content=content))
        return review

    def note(self, session_id: str, note: str | None, based_on: Parts | None = None) -> None:
        with self._database.writing() as connection:
            session, key = self._keyring.session(connection, session_id, lock=True)
            check_unchanged({"note": key.unseal_text(session.note)}, {"note": note}, based_on or {})
            change = update(sessions).where(sessions.c.id == session_id)
            connection.execute(change.values(note=key.seal_text(note)))

    def note_played(self, session_id: str, index: int, played: Played) -> None:
        values = {"played": played.gestures, "spoken": played.spoken}
        change = update(turns).where(turn_at(session_id, index)).values(values)
        with self._database.writing(durable=False) as connection:
            if not connection.execute(change).rowcount:
                raise UnknownTurnError

    def log_action(self, session_id: str, action: str, value: str | None = None) -> None:
        try:
            with self._database.writing() as connection:
                add_action(connection, session_id, action, value)
        except IntegrityError as error:
            raise UnknownSessionError from error

    def actions(self, session_id: str) -> list[Action]:
        query = select(actions).where(actions.c.session_id == session_id).order_by(actions.c.at)
        with self._database.reading() as connection:
            return [Action(**row._asdict()) for row in connection.execute(query)]

    def alerts(self) -> list[Alert]:
        """The latest that no operator has acknowledged."""
        query = (
            select(
                sessions.c.id.label("session"),
                sessions.c.participant,
                turns.c["index"].label("turn"),
                turns.c.created_at.label("at"),
                turns.c.safety.label("kind"),
            )
            .join_from(turns, sessions)
            .where(turns.c.safety.in_(get_args(Safety)), turns.c.acknowledged_at.is_(None))
            .order_by(turns.c.created_at.desc())
        )
        with self._database.reading() as connection:
            return [Alert(**row._asdict()) for row in connection.execute(query.limit(_MOST_ALERTS))]

    def acknowledge(self, session_id: str, index: int, seen: bool = True) -> None:
        """Unless `seen`, it is raised again."""
        other_way = turns.c.acknowledged_at.is_(None) if seen else true()
        change = update(turns).where(turn_at(session_id, index), other_way)
        with self._database.writing() as connection:
            connection.execute(change.values(acknowledged_at=datetime.now(UTC) if seen else None))


def add_action(connection: Connection, session_id: str, action: str, value: str | None) -> None:
    row = Action(at=datetime.now(UTC), action=action, value=value).model_dump()
    connection.execute(insert(actions).values(**row, id=uuid.uuid4().hex, session_id=session_id))


def check_unchanged(stored: Parts, changes: Parts, based_on: Parts) -> None:
    for part in changes.keys() & based_on.keys():
        if stored.get(part) not in (based_on[part], changes[part]):
            raise ConflictError(f"Someone else has changed the {part} meanwhile.")
