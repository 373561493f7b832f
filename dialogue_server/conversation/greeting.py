"""The words that open a conversation."""

from dialogue_server.conversation.records import Session

WELCOME, HOW_ARE_YOU = "Welcome back.", "How are you today?"


def introduction(session: Session) -> str | None:
    """Of a session with its whole persona, if that has a greeting or a name."""
    if not (persona := session.persona):
        return None
    return persona.greeting or (persona.name and f"Hello, I'm {session.robot_name}. {HOW_ARE_YOU}")
