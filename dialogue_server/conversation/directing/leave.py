"""Taking leave: when the time is up, what the robot says, and whether that ends things."""

from dialogue_server.conversation.records import Session, Turn
from dialogue_server.persona.persona import NO_PERSONA


def ends_it(turn: Turn, session: Session) -> bool:
    """A conversation with no persona is its caller's to end, who may have more to say."""
    has_persona = session.persona not in (None, NO_PERSONA)
    return bool(turn.farewell and has_persona and not turn.interrupted)
