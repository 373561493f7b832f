"""Format 4: access keys, idempotency keys, and which server may write a conversation.

Earlier conversations are no robot's.
"""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "keys",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("name", sa.String(40), nullable=False),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("revoked_at", sa.DateTime),
    )
    op.add_column("sessions", sa.Column("owner", sa.String(40)))
    op.add_column("sessions", sa.Column("holder", sa.String(32)))
    op.add_column("turns", sa.Column("writer", sa.String(32)))
    op.add_column("turns", sa.Column("receipt_key", sa.String(64)))
    op.add_column("turns", sa.Column("receipt_content", sa.String(64)))
    op.create_index("ix_turns_receipt", "turns", ["session_id", "receipt_key"], unique=True)
    if op.get_bind().dialect.name == "postgresql":  # as for the words in format 3
        op.execute("ALTER TABLE turns ALTER COLUMN receipt_content SET STATISTICS 0")
