"""What people add to the record: corrections, notes, operators' actions, and seen alerts."""

import uuid
from datetime import UTC, datetime
from typing import Annotated, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator
from sqlalchemy import delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.conversation.errors import UnknownSessionError, UnknownTurnError
from dialogue_server.conversation.records import Safety
from dialogue_server.store.database import Database
from dialogue_server.store.tables import actions, reviews, sessions, turns

Remark = Annotated[
    Annotated[str, Field(max_length=2000)] | None,
    AfterValidator(lambda text: (text and text.strip()) or None),
]
_MOST_ALERTS = 100


class Review(BaseModel):
    """It stands beside the turn, which is never changed."""

    model_config = ConfigDict(extra="forbid")

    emotion: str | None = Field(default=None, description="The right label, changed or confirmed.")
    reply: Remark = Field(default=None, description="What the robot should have said.")
    note: Remark = None

    @field_validator("emotion")
    @classmethod
    def _is_known(cls, emotion: str | None) -> str | None:
        if emotion and emotion not in EMOTIONS:
            raise ValueError(f"choose from {', '.join(sorted(EMOTIONS))}")
        return emotion or None


class Played(BaseModel):
    model_config = ConfigDict(extra="forbid")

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
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, session_id: str, index: int, review: Review) -> None:
        """An empty review takes back the one that there was."""
        turn = (turns.c.session_id == session_id) & (turns.c["index"] == index)
        same = (reviews.c.session_id == session_id) & (reviews.c["index"] == index)
        with self._database.writing() as connection:
            if not connection.scalar(select(turns.c["index"]).where(turn).with_for_update()):
                raise UnknownTurnError
            connection.execute(delete(reviews).where(same))
            if review != Review():
                position = {
                    "session_id": session_id,
                    "index": index,
                    "reviewed_at": datetime.now(UTC),
                }
                connection.execute(insert(reviews).values(review.model_dump() | position))

    def note(self, session_id: str, note: str | None) -> None:
        change = update(sessions).where(sessions.c.id == session_id).values(note=note)
        with self._database.writing() as connection:
            if not connection.execute(change).rowcount:
                raise UnknownSessionError

    def note_played(self, session_id: str, index: int, played: Played) -> None:
        turn = (turns.c.session_id == session_id) & (turns.c["index"] == index)
        change = update(turns).where(turn).values(played=played.gestures, spoken=played.spoken)
        with self._database.writing(durable=False) as connection:
            if not connection.execute(change).rowcount:
                raise UnknownTurnError

    def log_action(self, session_id: str, action: str, value: str | None = None) -> None:
        row = Action(at=datetime.now(UTC), action=action, value=value).model_dump()
        row |= {"id": uuid.uuid4().hex, "session_id": session_id}
        try:
            with self._database.writing() as connection:
                connection.execute(insert(actions).values(row))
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

    def acknowledge(self, session_id: str, index: int) -> None:
        turn = (turns.c.session_id == session_id) & (turns.c["index"] == index)
        unseen = turn & turns.c.acknowledged_at.is_(None)
        with self._database.writing() as connection:
            connection.execute(
                update(turns).where(unseen).values(acknowledged_at=datetime.now(UTC))
            )
