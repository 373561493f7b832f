"""The schema. Any change to it needs a migration in migrations/versions.

What a person said or felt is sealed, and cannot be queried: see encryption.py.
"""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Row,
    String,
    Table,
    Text,
    TypeDecorator,
)

AnyRow = Row[*tuple[Any, ...]]


class _Moment(TypeDecorator[datetime]):
    """Stored as UTC, without its zone."""

    impl, cache_ok = DateTime, True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class _Text(TypeDecorator[str]):
    """PostgreSQL refuses a NUL, even in a query."""

    impl: type[String] = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", " ")


class _Key(_Text):
    impl, cache_ok = String, True


metadata = MetaData()

studies = Table(
    "studies",
    metadata,
    Column("name", _Key(40), primary_key=True),
    Column("created_at", _Moment, nullable=False),
    Column("conditions", JSON, nullable=False),
    Column("retention_days", Integer, nullable=False),
    Column("writer", _Key(16)),
    Column("data_key", Integer),
    Column("content", LargeBinary),  # sealed: its personas and scripts
)

participants = Table(
    "participants",
    metadata,
    Column("id", _Key(16), primary_key=True),
    Column("study", _Key(40), ForeignKey("studies.name"), nullable=False, index=True),
    Column("created_at", _Moment, nullable=False),
    Column("condition", _Key(40), nullable=False),
    Column("consent", JSON, nullable=False),
    Column("consented_at", _Moment, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("visits", Integer, nullable=False, server_default="0"),  # with those since deleted
    Column("data_key", Integer),
    Column("content", LargeBinary),  # sealed: their code, pace and consent history
)

setups = Table(
    "setups",
    metadata,
    Column("id", _Key(16), primary_key=True),
    Column("details", JSON, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("digest", _Key(64), primary_key=True),
    Column("name", _Key(40), nullable=False),
    Column("role", _Key(16), nullable=False),
    Column("created_at", _Moment, nullable=False),
    Column("revoked_at", _Moment),
)

data_keys = Table(
    "data_keys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

chores = Table(
    "chores",
    metadata,
    Column("id", _Key(32), primary_key=True),
    Column("kind", _Key(16), nullable=False),
    Column("details", JSON),
)

housekeeping = Table(  # it has one row
    "housekeeping",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("salt", LargeBinary),  # of the passphrase, if there is one
    Column("recordings_key", LargeBinary),
    Column("believed_at", _Moment, nullable=False),  # see retention.py
    Column("doubted_at", _Moment),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", _Key(32), primary_key=True),
    Column("created_at", _Moment, nullable=False),
    Column("robot_name", _Text, nullable=False),
    Column("situation", _Text),  # sealed
    Column("study", _Key(40), ForeignKey("studies.name")),
    Column("participant", _Key(16), ForeignKey("participants.id"), index=True),
    Column("condition", JSON(none_as_null=True)),
    Column("mode", _Key(16), nullable=False, server_default="automatic"),
    Column("expires_at", _Moment, index=True),
    Column("note", _Text),  # sealed
    Column("recalls", _Key(32), index=True),  # what a greeting of formats 3 to 5 quotes
    Column("owner", _Key(40)),  # the name of the key that began it
    Column("holder", _Key(32)),  # the process on which a stream of it was last opened
    Column("writer", _Key(16)),
    Column("ended_at", _Moment),
    Column("data_key", Integer),
    Column("profile", _Text),
    Column("visit", Integer),
    Column("draw_from", Integer, index=True),  # the first turn that memories are yet to come from
    Column("recording_stopped_at", _Moment),
    Column("stop_seen", Boolean, index=True),  # by an operator
    Column("persona", LargeBinary),  # the caller's own; sealed, as are the next two
    Column("assigned", LargeBinary),  # its study's persona and activity, as they were then
    Column("activity", LargeBinary),
    Index("ix_sessions_order", "created_at", "id"),
    Index("ix_sessions_study", "study", "created_at", "id"),
)

turns = Table(
    "turns",
    metadata,
    Column("session_id", _Key(32), ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("index", Integer, primary_key=True),
    Column("created_at", _Moment, nullable=False),  # what its timings count from
    Column("prompted", Boolean, nullable=False),  # the person said something
    Column("safety", _Key(16)),
    Column("interrupted", Boolean, nullable=False),
    Column("timings_ms", JSON, nullable=False),
    Column("author", _Key(16)),
    Column("writer", _Key(200)),
    Column("speech_ms", Integer),
    Column("condition", _Key(40)),
    Column("setup", _Key(16)),
    Column("played", JSON(none_as_null=True)),  # gestures, as the robot reports them
    Column("spoken", Boolean),
    Column("acknowledged_at", _Moment),  # of an alert, by an operator
    Column("stored_by", _Key(32)),  # a process
    Column("receipt_key", _Key(64)),
    Column("receipt_content", LargeBinary),  # sealed, as are the next two
    Column("content", LargeBinary, nullable=False),
    Column("explanation", LargeBinary),
    Index("ix_turns_safety", "safety", "session_id"),
    Index("ix_turns_receipt", "session_id", "receipt_key", unique=True),
)

reviews = Table(
    "reviews",
    metadata,
    Column("session_id", _Key(32), primary_key=True),
    Column("index", Integer, primary_key=True),
    Column("reviewed_at", _Moment, nullable=False),
    Column("content", LargeBinary, nullable=False),  # sealed
    ForeignKeyConstraint(
        ["session_id", "index"], ["turns.session_id", "turns.index"], ondelete="CASCADE"
    ),
)

memories = Table(
    "memories",
    metadata,
    Column("id", _Key(32), primary_key=True),
    Column("participant", _Key(16), ForeignKey("participants.id"), nullable=False, index=True),
    Column("created_at", _Moment, nullable=False),
    Column("session_id", _Key(32), ForeignKey("sessions.id"), index=True),
    Column("turn", Integer),
    Column("expires_at", _Moment, index=True),  # if it has no session to go with
    Column("data_key", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),  # sealed
)

quotations = Table(  # which conversations to look in when a memory is erased
    "quotations",
    metadata,
    Column("session_id", _Key(32), ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column(
        "memory",
        _Key(32),
        ForeignKey("memories.id", ondelete="CASCADE"),
        primary_key=True,
        index=True,
    ),
)

actions = Table(
    "actions",
    metadata,
    Column("id", _Key(32), primary_key=True),
    Column(
        "session_id",
        _Key(32),
        ForeignKey("sessions.id", ondelete="CASCADE"),
        nullable=False,
        index=True,
    ),
    Column("at", _Moment, nullable=False),
    Column("action", _Key(16), nullable=False),
    Column("value", _Key(40)),
)
