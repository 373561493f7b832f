"""Format 5: who wrote each reply, and what the robot played.

Earlier replies were the small writer's, and earlier studies keep it.
"""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.execute("ALTER TABLE turns RENAME COLUMN writer TO stored_by")
    op.add_column("turns", sa.Column("writer", sa.String(200)))
    op.add_column("turns", sa.Column("played", sa.JSON))
    op.add_column("turns", sa.Column("spoken", sa.Boolean))
    op.add_column("studies", sa.Column("writer", sa.String(16)))
    op.add_column("sessions", sa.Column("writer", sa.String(16)))
    op.add_column("sessions", sa.Column("ended_at", sa.DateTime))
    op.execute("UPDATE turns SET writer = 'small' WHERE author IN ('agent', 'approved', 'edited')")
    op.execute("UPDATE studies SET writer = 'small'")
    op.execute("UPDATE sessions SET writer = 'small' WHERE study IS NOT NULL")
