"""Reading the records a page at a time, so that their number costs neither time nor memory."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args

from pydantic import Field
from sqlalchemy import ColumnElement, exists, func, select, tuple_

from dialogue_server.conversation.errors import RefusedError, UnknownSessionError
from dialogue_server.conversation.records import Heading, Safety, Turn
from dialogue_server.store.contents import (
    HEADING_COLUMNS,
    TURN_COLUMNS,
    session_fields,
    turn_fields,
)
from dialogue_server.store.database import Database
from dialogue_server.store.encryption import Keyring
from dialogue_server.store.recordings import Recordings
from dialogue_server.store.reviews import Review
from dialogue_server.store.tables import AnyRow, data_keys, reviews, sessions, turns

PAGE = 200


@dataclass(frozen=True)
class Scope:
    """Which conversations. With nothing set, all."""

    study: str | None = None
    participant: str | None = None
    session: str | None = None

    def filters(self) -> list[ColumnElement[bool]]:
        wanted = {"study": self.study, "participant": self.participant, "id": self.session}
        return [sessions.c[name] == value for name, value in wanted.items() if value]


class Summary(Heading):
    note: str | None
    opening: str | None = Field(description="The person's first words.")
    turn_count: int
    reviewed_count: int
    crisis: bool
    emergency: bool
    assistance: bool

    @property
    def cursor(self) -> str:
        return f"{self.created_at:%Y%m%dT%H%M%S.%fZ}-{self.id}"


class KeptTurn(Turn):
    at: datetime = Field(description="When the person finished, from which the timings count.")
    review: Review | None
    has_audio: bool
    played: list[str] | None = Field(description="The gestures that the robot reports it played.")
    spoken: bool | None = Field(description="False if the reply was only shown on a screen.")


class Archive:
    def __init__(self, database: Database, keyring: Keyring, recordings: Recordings) -> None:
        self._database, self._keyring, self._recordings = database, keyring, recordings

    def sessions(
        self, scope: Scope, after: str | None = None, limit: int = PAGE, newest_first: bool = True
    ) -> list[Summary]:
        """`after` is the `cursor` of the last that was seen."""
        its_turns = turns.c.session_id == sessions.c.id
        its_reviews = reviews.c.session_id == sessions.c.id
        spoken = select(turns.c.content).where(its_turns, turns.c.prompted)
        query = select(
            *HEADING_COLUMNS,
            select(data_keys.c.sealed).where(data_keys.c.id == sessions.c.data_key).label("key"),
            spoken.order_by(turns.c["index"]).limit(1).label("opening"),
            select(func.count()).select_from(turns).where(its_turns).label("turn_count"),
            select(func.count()).select_from(reviews).where(its_reviews).label("reviewed_count"),
            *(exists().where(its_turns, turns.c.safety == k).label(k) for k in get_args(Safety)),
        ).where(*scope.filters())
        order = sessions.c.created_at, sessions.c.id
        if after:
            position, seen = tuple_(*order), _position(after)
            query = query.where(position < seen if newest_first else position > seen)
        query = query.order_by(*(column.desc() if newest_first else column for column in order))
        with self._database.reading() as connection:
            return [self._summary(row) for row in connection.execute(query.limit(limit))]

    def overdue(self) -> int:
        """How many are past their retention, by the clock."""
        due = select(func.count()).where(sessions.c.expires_at <= datetime.now(UTC))
        with self._database.reading() as connection:
            return connection.execute(due).scalar_one()

    def missing(self, session_ids: Collection[str]) -> list[str]:
        """Those of them that are not kept."""
        query = select(sessions.c.id).where(sessions.c.id.in_(session_ids))
        with self._database.reading() as connection:
            kept = set(connection.scalars(query))
        return [session_id for session_id in session_ids if session_id not in kept]

    def summary(self, session_id: str) -> Summary:
        for summary in self.sessions(Scope(session=session_id)) if session_id else []:
            return summary
        raise UnknownSessionError

    def turns(self, session_id: str, after: int = 0, limit: int = PAGE) -> list[KeptTurn]:
        extras = turns.c.played, turns.c.spoken, turns.c.created_at.label("at")
        query = (
            select(*TURN_COLUMNS, *extras, reviews.c.content.label("review"))
            .select_from(turns.outerjoin(reviews))
            .where(turns.c.session_id == session_id, turns.c["index"] > after)
            .order_by(turns.c["index"])
        )
        with self._database.reading() as connection:
            if not (rows := connection.execute(query.limit(limit)).all()):
                return []
            _, key = self._keyring.session(connection, session_id)
        kept = []
        for row in rows:
            fields = turn_fields(row, key) | {"review": key.unseal(row.review)}
            recording = row.speech_ms is not None and self._recordings.find(
                session_id, fields["index"]
            )
            kept.append(KeptTurn(**fields, has_audio=bool(recording)))
        return kept

    def each_session(self, scope: Scope) -> Iterator[Summary]:
        """The oldest first. No transaction stays open between pages."""
        after = None
        while page := self.sessions(scope, after, newest_first=False):
            yield from page
            after = page[-1].cursor

    def each_turn(self, session_id: str) -> Iterator[KeptTurn]:
        page = self.turns(session_id)
        yield from page
        while len(page) == PAGE:
            page = self.turns(session_id, page[-1].index)
            yield from page

    def _summary(self, row: AnyRow) -> Summary:
        key = self._keyring.opened(row.key)
        opening = row.opening and key.unseal(row.opening)["heard"]
        return Summary.model_validate(session_fields(row, key) | {"opening": opening})


def _position(cursor: str) -> tuple[datetime, str]:
    moment, _, session_id = cursor.partition("-")
    try:
        return datetime.strptime(moment, "%Y%m%dT%H%M%S.%f%z"), session_id
    except ValueError as error:
        raise RefusedError("`after` must be the `next` of an earlier page.") from error
