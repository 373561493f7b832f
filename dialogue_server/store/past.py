"""What remembering needs to know of a participant's earlier conversations."""

from datetime import date

from sqlalchemy import exists, select

from dialogue_server.conversation.records import Heading
from dialogue_server.store.database import Database
from dialogue_server.store.tables import sessions, turns


def last_visit(database: Database, session: Heading) -> str | None:
    """The latest other conversation in which its participant spoke."""
    spoke = exists().where(turns.c.session_id == sessions.c.id, turns.c.prompted)
    theirs = (sessions.c.participant == session.participant) & (sessions.c.id != session.id)
    query = select(sessions.c.id).where(theirs, spoke).order_by(sessions.c.created_at.desc())
    with database.reading() as connection:
        found: str | None = connection.scalar(query.limit(1))
    return found


def days_of(database: Database, session_id: str, first: int, last: int) -> dict[int, date]:
    """On which day each of those turns was said, by this computer's clock."""
    those = (turns.c.session_id == session_id) & turns.c["index"].between(first, last)
    with database.reading() as connection:
        rows = connection.execute(select(turns.c["index"], turns.c.created_at).where(those))
        return {index: said_at.astimezone().date() for index, said_at in rows}
