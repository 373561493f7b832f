"""Taking leave: when the time is up, what the robot says, and whether that ends things."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from dialogue_server.conversation.directing.direction import Moment
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.persona.persona import NO_PERSONA
from dialogue_server.text import sentences_of

TIME_IS_UP = "Our time is up for now."
_GOODBYE = "Goodbye. Thank you for talking with me."
_AFTER_AN_ALARM = timedelta(minutes=10)


def goodbye(session: Session) -> tuple[str, ...]:
    return tuple(sentences_of((session.persona and session.persona.goodbye) or _GOODBYE))


def limit_so_far(turns: Sequence[Turn]) -> datetime | None:
    return next((turn.closes_at for turn in reversed(turns) if turn.closes_at), None)


def closing_time(moment: Moment, careful: bool) -> datetime | None:
    """It counts from their first words, since a robot may wait long for its visitor."""
    if not (minutes := moment.session.persona and moment.session.persona.minutes):
        return None
    if not ((known := limit_so_far(moment.turns)) or moment.heard):
        return None
    closes_at = known or moment.now + timedelta(minutes=minutes)
    return max(closes_at, moment.now + _AFTER_AN_ALARM) if careful else closes_at


def ends_it(turn: Turn, session: Session) -> bool:
    """A conversation with no persona is its caller's to end, who may have more to say."""
    has_persona = session.persona not in (None, NO_PERSONA)
    return bool(turn.farewell and has_persona) and not turn.interrupted
