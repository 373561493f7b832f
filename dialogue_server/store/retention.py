"""The time that retention goes by: the clock's, unless that has jumped."""

import logging
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, select, update

from dialogue_server.store.tables import housekeeping

log = logging.getLogger(__name__)

# A longer gap is a holiday or a wrong clock, and only time tells which.
_LONGEST_GAP, _PROBATION = timedelta(days=7), timedelta(days=3)


def now() -> datetime:
    return datetime.now(UTC)


def believed_time(connection: Connection, trust_clock: bool = False) -> datetime:
    """What is due by then may be deleted."""
    times = select(housekeeping.c.believed_at, housekeeping.c.doubted_at).with_for_update()
    believed, doubted = connection.execute(times).one()
    clock = now()
    if doubted and clock >= doubted + _PROBATION:  # the clock has gone on from there, unmended
        believed, doubted = doubted, None
    if trust_clock or clock <= believed + _LONGEST_GAP:
        believed, doubted = clock if trust_clock else max(believed, clock), None
    else:
        doubted = min(doubted or clock, clock)
        log.warning(
            "The clock reads %s, but these records last saw %s, so what fell due since then is "
            "kept until %s. If the clock is right, `empathos forget --expired --trust-clock` "
            "deletes it now.",
            *(moment.date() for moment in (clock, believed, doubted + _PROBATION)),
        )
    connection.execute(update(housekeeping).values(believed_at=believed, doubted_at=doubted))
    due_by: datetime = min(clock, believed)
    return due_by


def expiry(connection: Connection, retention_days: int) -> datetime | None:
    """A clock that has fallen back does not bring it forward."""
    if not retention_days:
        return None
    believed: datetime = connection.execute(select(housekeeping.c.believed_at)).scalar_one()
    return max(now(), believed) + timedelta(retention_days)
