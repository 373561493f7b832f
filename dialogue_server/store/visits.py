"""Numbering the conversations in which a participant spoke. A deletion renumbers none."""

from sqlalchemy import ColumnElement, Connection, func, select, update

from dialogue_server.store.tables import participants, sessions, turns

_FIRST_WORDS = (
    select(func.min(turns.c.created_at))
    .where(turns.c.session_id == sessions.c.id, turns.c.prompted)
    .scalar_subquery()
)


def number(connection: Connection, session_id: str) -> None:
    """After it has gained or lost turns. Its participant must have been locked."""
    this = sessions.c.id == session_id
    query = select(sessions.c.participant, sessions.c.visit, _FIRST_WORDS).where(this)
    pseudonym, visit, began = connection.execute(query).one()
    if not began:
        release(connection, session_id)
    elif pseudonym and not visit:
        later = (sessions.c.participant == pseudonym) & (began < _FIRST_WORDS)
        after_all = select(participants.c.visits + 1).where(participants.c.id == pseudonym)
        place = connection.scalar(select(func.min(sessions.c.visit)).where(later))
        place = place or connection.scalars(after_all).one()
        _shift(connection, pseudonym, sessions.c.visit >= place, 1)
        connection.execute(update(sessions).where(this).values(visit=place))


def release(connection: Connection, session_id: str) -> None:
    """It was no visit of theirs after all."""
    this = sessions.c.id == session_id
    query = select(sessions.c.participant, sessions.c.visit).where(this)
    pseudonym, visit = connection.execute(query).one()
    if visit:
        connection.execute(update(sessions).where(this).values(visit=None))
        _shift(connection, pseudonym, sessions.c.visit > visit, -1)


def _shift(connection: Connection, pseudonym: str, which: ColumnElement[bool], by: int) -> None:
    theirs = update(sessions).where(sessions.c.participant == pseudonym, which)
    connection.execute(theirs.values(visit=sessions.c.visit + by))
    them = update(participants).where(participants.c.id == pseudonym)
    connection.execute(them.values(visits=participants.c.visits + by))
