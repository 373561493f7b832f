"""Format 2: each turn's causality graphs. Earlier turns have none."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("turns", sa.Column("explanation", sa.JSON))
