"""Format 1: sessions and their turns."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("robot_name", sa.Text, nullable=False),
        sa.Column("situation", sa.Text),
    )
    session = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    op.create_table(
        "turns",
        sa.Column("session_id", sa.String(32), session, primary_key=True),
        sa.Column("index", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("heard", sa.Text, nullable=False),
        sa.Column("reply", sa.Text, nullable=False),
        sa.Column("affect", sa.JSON, nullable=False),
        sa.Column("causes", sa.JSON, nullable=False),
        sa.Column("behaviour", sa.JSON, nullable=False),
        sa.Column("safety", sa.String(16)),
        sa.Column("interrupted", sa.Boolean, nullable=False),
        sa.Column("timings_ms", sa.JSON, nullable=False),
    )
