"""The schema. Any change to it needs a migration in migrations/versions."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    Text,
)

metadata = MetaData()

sessions = Table(
    "sessions",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("created_at", DateTime, nullable=False),  # UTC
    Column("robot_name", Text, nullable=False),
    Column("situation", Text),
)

turns = Table(
    "turns",
    metadata,
    Column(
        "session_id", String(32), ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("index", Integer, primary_key=True),
    Column("created_at", DateTime, nullable=False),  # UTC
    Column("heard", Text, nullable=False),
    Column("reply", Text, nullable=False),
    Column("affect", JSON, nullable=False),
    Column("causes", JSON, nullable=False),
    Column("behaviour", JSON, nullable=False),
    Column("safety", String(16)),
    Column("interrupted", Boolean, nullable=False),
    Column("timings_ms", JSON, nullable=False),
    Column("explanation", JSON),
)
