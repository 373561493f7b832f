"""Format 6: personas, memories, visits, and what else is known of a participant.

Nothing is sealed here, since the passphrase is not known yet. A participant's consent history
begins with the consent that is on record, whose giver is unknown: see participants.py.
"""

from itertools import groupby

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    visits = sa.Column("visits", sa.Integer, nullable=False, server_default="0")
    op.add_column("participants", visits)
    for table in ("studies", "participants"):
        op.add_column(table, sa.Column("data_key", sa.Integer))
        op.add_column(table, sa.Column("content", sa.LargeBinary))
    op.add_column("sessions", sa.Column("profile", sa.Text))
    op.add_column("sessions", sa.Column("visit", sa.Integer))
    op.add_column("sessions", sa.Column("draw_from", sa.Integer))
    op.add_column("sessions", sa.Column("recording_stopped_at", sa.DateTime))
    op.add_column("sessions", sa.Column("stop_seen", sa.Boolean))
    for name in ("persona", "assigned", "activity"):
        op.add_column("sessions", sa.Column(name, sa.LargeBinary))
    for name in ("draw_from", "stop_seen"):
        op.create_index(f"ix_sessions_{name}", "sessions", [name])
    _add_memories()
    _count_visits()


def _add_memories() -> None:
    whose = sa.ForeignKey("participants.id")
    op.create_table(
        "memories",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("participant", sa.String(16), whose, nullable=False, index=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("session_id", sa.String(32), sa.ForeignKey("sessions.id"), index=True),
        sa.Column("turn", sa.Integer),
        sa.Column("expires_at", sa.DateTime, index=True),
        sa.Column("data_key", sa.Integer, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    session, memory = (
        sa.ForeignKey(f"{t}.id", ondelete="CASCADE") for t in ("sessions", "memories")
    )
    op.create_table(
        "quotations",
        sa.Column("session_id", sa.String(32), session, primary_key=True),
        sa.Column("memory", sa.String(32), memory, primary_key=True, index=True),
    )


def _count_visits() -> None:
    connection, schema = op.get_bind(), sa.MetaData()
    schema.reflect(connection)
    people, sessions, turns = (schema.tables[t] for t in ("participants", "sessions", "turns"))
    spoken = sa.select(sa.func.min(turns.c.created_at))
    began = spoken.where(turns.c.session_id == sessions.c.id, turns.c.prompted).scalar_subquery()
    query = (
        sa.select(sessions.c.id, sessions.c.participant, sessions.c.condition, people.c.consent)
        .join(people, people.c.id == sessions.c.participant)
        .where(began.is_not(None))
        .order_by(sessions.c.participant, began)
    )
    for pseudonym, rows in groupby(connection.execute(query).all(), lambda row: row.participant):
        for visit, last in enumerate(rows, 1):
            this = sa.update(sessions).where(sessions.c.id == last.id)
            connection.execute(this.values(visit=visit))
        connection.execute(sa.update(people).where(people.c.id == pseudonym).values(visits=visit))
        # They agreed to be greeted from their last conversation, so only that one is drawn from.
        if last.consent["take_part"] and last.consent["memory"] and last.condition["recall"]:
            connection.execute(this.values(draw_from=1))
