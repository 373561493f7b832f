"""Filling the models' caches ahead of a turn. It changes only how soon the turn is answered."""

from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
from dialogue_server.conversation.history import script_of
from dialogue_server.conversation.knowledge import read_knowledge_ahead
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.writers.briefing import Briefing

READ_AHEAD_SECONDS = 3.0  # about the soonest that a next turn can end


def warm_up(engine: Engine) -> None:
    """Read the server's persona, so that no first turn waits for it."""
    persona = engine.persona
    script = Briefing(persona.name or DEFAULT_ROBOT_NAME, persona=persona)
    engine.retriever.read_ahead(persona.facts)
    engine.writer.read_ahead(engine.context_of(None), script)


def read_ahead(engine: Engine, session_id: str) -> None:
    """For the pause after a turn."""
    session = engine.load(session_id)
    script, context = script_of(session), engine.context_of(session_id)
    engine.agent.read_ahead(context, script)
    engine.finder.read_ahead(context, script)
    _for_writer(engine, session, script)
    read_knowledge_ahead(engine, session, engine.writer_for(session))


def listen_ahead(engine: Engine, session_id: str, so_far: Utterance) -> None:
    """For while the person talks."""
    assert so_far.samples is not None
    assert so_far.notes
    # The last word may be half said.
    words = engine.listener.words(so_far.samples, so_far.notes).rpartition(" ")[0]
    session = engine.load(session_id)
    script = script_of(session)
    engine.agent.read_ahead(engine.context_of(session_id), script, words)
    _for_writer(engine, session, script, words)


def _for_writer(engine: Engine, session: Session, script: Briefing, so_far: str = "") -> None:
    if session.mode != "muted" and session.switches.empathy:
        engine.writer_for(session).read_ahead(engine.context_of(session.id), script, so_far)
