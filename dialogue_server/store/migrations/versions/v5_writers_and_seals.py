"""Format 5: words sealed with a key for each conversation, writers, and what the robot played.

Earlier replies were the small writer's, and earlier studies keep it.
"""

import uuid
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from dialogue_server.store.encryption import NO_MASTER, Cipher, last_id

revision = "5"
down_revision = "4"

_TURN_CONTENT = ("heard", "reply", "draft", "affect", "causes", "behaviour")
_REVIEW_CONTENT = ("emotion", "reply", "note")
_OF_THE_AGENT = ("agent", "approved", "edited")


def upgrade() -> None:
    op.add_column("studies", sa.Column("writer", sa.String(16)))
    op.add_column("sessions", sa.Column("writer", sa.String(16)))
    op.add_column("sessions", sa.Column("ended_at", sa.DateTime))
    op.add_column("sessions", sa.Column("data_key", sa.Integer))
    op.execute("UPDATE studies SET writer = 'small'")
    op.execute("UPDATE sessions SET writer = 'small' WHERE study IS NOT NULL")
    for index in ("ix_turns_safety", "ix_turns_receipt"):
        op.drop_index(index)
    for table in ("turns", "reviews"):
        op.rename_table(table, f"old_{table}")
    _add_upkeep()
    _add_turns_and_reviews()
    _seal_everything()
    for table in ("old_reviews", "old_turns"):
        op.drop_table(table)


def _add_upkeep() -> None:
    op.create_table(
        "data_keys",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "chores",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("details", sa.JSON),
    )
    op.create_table(
        "housekeeping",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("salt", sa.LargeBinary),
        sa.Column("recordings_key", sa.LargeBinary),
        sa.Column("believed_at", sa.DateTime, nullable=False),
        sa.Column("doubted_at", sa.DateTime),
    )
    if op.get_bind().dialect.name == "postgresql":  # its planner would keep samples of the keys
        op.execute("ALTER TABLE data_keys ALTER COLUMN sealed SET STATISTICS 0")
        op.execute("ALTER TABLE housekeeping ALTER COLUMN recordings_key SET STATISTICS 0")


def _add_turns_and_reviews() -> None:
    session = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    op.create_table(
        "turns",
        sa.Column("session_id", sa.String(32), session, primary_key=True),
        sa.Column("index", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("prompted", sa.Boolean, nullable=False),
        sa.Column("safety", sa.String(16)),
        sa.Column("interrupted", sa.Boolean, nullable=False),
        sa.Column("timings_ms", sa.JSON, nullable=False),
        sa.Column("author", sa.String(16)),
        sa.Column("writer", sa.String(200)),
        sa.Column("speech_ms", sa.Integer),
        sa.Column("condition", sa.String(40)),
        sa.Column("setup", sa.String(16)),
        sa.Column("played", sa.JSON),
        sa.Column("spoken", sa.Boolean),
        sa.Column("acknowledged_at", sa.DateTime),
        sa.Column("stored_by", sa.String(32)),
        sa.Column("receipt_key", sa.String(64)),
        sa.Column("receipt_content", sa.LargeBinary),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("explanation", sa.LargeBinary),
    )
    op.create_index("ix_turns_safety", "turns", ["safety", "session_id"])
    op.create_index("ix_turns_receipt", "turns", ["session_id", "receipt_key"], unique=True)
    op.create_table(
        "reviews",
        sa.Column("session_id", sa.String(32), primary_key=True),
        sa.Column("index", sa.Integer, primary_key=True),
        sa.Column("reviewed_at", sa.DateTime, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["session_id", "index"], ["turns.session_id", "turns.index"], ondelete="CASCADE"
        ),
    )


def _seal_everything() -> None:
    connection, schema = op.get_bind(), sa.MetaData()
    schema.reflect(connection)
    tables, sessions = schema.tables, schema.tables["sessions"]
    rows = connection.execute(sa.select(sessions).order_by(sessions.c.created_at)).all()
    for session in rows:
        key = Cipher()
        added = sa.insert(tables["data_keys"]).values(sealed=NO_MASTER.encrypt(key.secret))
        number = last_id(connection, added)
        sealed = {
            "situation": key.seal_text(session.situation),
            "note": key.seal_text(session.note),
        }
        change = sa.update(sessions).where(sessions.c.id == session.id)
        connection.execute(change.values(**sealed, data_key=number))
        for name, convert in (("turns", _turn), ("reviews", _review)):
            old = tables[f"old_{name}"]
            its = connection.execute(sa.select(old).where(old.c.session_id == session.id))
            if converted := [convert(row._asdict(), key) for row in its]:
                connection.execute(sa.insert(tables[name]), converted)
    # The clock may be wrong today, so retention goes by the last that the records saw of it.
    seen = rows[-1].created_at if rows else datetime.now(UTC).replace(tzinfo=None)
    connection.execute(sa.insert(tables["housekeeping"]).values(id=1, believed_at=seen))
    if rows:  # their plain words are still in the file
        connection.execute(sa.insert(tables["chores"]).values(id=uuid.uuid4().hex, kind="rewrite"))


def _turn(row: dict[str, Any], key: Cipher) -> dict[str, Any]:
    content = {name: row.pop(name) for name in _TURN_CONTENT}
    return row | {
        "prompted": bool(content["heard"]),
        "content": key.seal(content),
        "stored_by": row["writer"],
        "writer": "small" if row["author"] in _OF_THE_AGENT else None,
        **{n: key.seal(row[n]) if row[n] else None for n in ("explanation", "receipt_content")},
    }


def _review(row: dict[str, Any], key: Cipher) -> dict[str, Any]:
    content = {name: row.pop(name) for name in _REVIEW_CONTENT}
    return row | {"content": key.seal(content)}
