"""Format 3: studies, reviews, and where each turn came from. Earlier sessions never expire."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_WORDS = {
    "sessions": ("robot_name", "situation", "note"),
    "turns": ("heard", "reply", "draft"),
    "reviews": ("reply", "note"),
}


def upgrade() -> None:
    _add_studies()
    _extend_sessions_and_turns()
    _add_reviews_and_actions()
    if op.get_bind().dialect.name == "postgresql":
        # Its planner keeps samples of each column, which would outlast a deletion.
        for table, columns in _WORDS.items():
            for column in columns:
                op.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS 0")


def _add_studies() -> None:
    op.create_table(
        "studies",
        sa.Column("name", sa.String(40), primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("conditions", sa.JSON, nullable=False),
        sa.Column("retention_days", sa.Integer, nullable=False),
    )
    op.create_table(
        "participants",
        sa.Column("id", sa.String(16), primary_key=True),
        sa.Column("study", sa.String(40), sa.ForeignKey("studies.name"), nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("condition", sa.String(40), nullable=False),
        sa.Column("consent", sa.JSON, nullable=False),
        sa.Column("consented_at", sa.DateTime, nullable=False),
        sa.Column("simulated", sa.Boolean, nullable=False),
    )
    op.create_index("ix_participants_study", "participants", ["study"])
    op.create_table(
        "setups",
        sa.Column("id", sa.String(16), primary_key=True),
        sa.Column("details", sa.JSON, nullable=False),
    )


def _extend_sessions_and_turns() -> None:
    # Alembic would rebuild the table for these on SQLite, and dropping it deletes every turn.
    op.execute("ALTER TABLE sessions ADD study VARCHAR(40) REFERENCES studies (name)")
    op.execute("ALTER TABLE sessions ADD participant VARCHAR(16) REFERENCES participants (id)")
    mode = sa.Column("mode", sa.String(16), nullable=False, server_default="automatic")
    op.add_column("sessions", sa.Column("condition", sa.JSON))
    op.add_column("sessions", mode)
    op.add_column("sessions", sa.Column("expires_at", sa.DateTime))
    op.add_column("sessions", sa.Column("note", sa.Text))
    op.add_column("sessions", sa.Column("recalls", sa.String(32)))
    for column in ("participant", "expires_at", "recalls"):
        op.create_index(f"ix_sessions_{column}", "sessions", [column])
    op.create_index("ix_sessions_order", "sessions", ["created_at", "id"])
    op.create_index("ix_sessions_study", "sessions", ["study", "created_at", "id"])
    op.add_column("turns", sa.Column("author", sa.String(16)))
    op.add_column("turns", sa.Column("draft", sa.Text))
    op.add_column("turns", sa.Column("speech_ms", sa.Integer))
    op.add_column("turns", sa.Column("condition", sa.String(40)))
    op.add_column("turns", sa.Column("setup", sa.String(16)))
    op.add_column("turns", sa.Column("acknowledged_at", sa.DateTime))
    op.create_index("ix_turns_safety", "turns", ["safety", "session_id"])


def _add_reviews_and_actions() -> None:
    op.create_table(
        "reviews",
        sa.Column("session_id", sa.String(32), primary_key=True),
        sa.Column("index", sa.Integer, primary_key=True),
        sa.Column("reviewed_at", sa.DateTime, nullable=False),
        sa.Column("emotion", sa.String(16)),
        sa.Column("reply", sa.Text),
        sa.Column("note", sa.Text),
        sa.ForeignKeyConstraint(
            ["session_id", "index"], ["turns.session_id", "turns.index"], ondelete="CASCADE"
        ),
    )
    session = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    op.create_table(
        "actions",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("session_id", sa.String(32), session, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("action", sa.String(16), nullable=False),
        sa.Column("value", sa.String(40)),
    )
    op.create_index("ix_actions_session_id", "actions", ["session_id"])
