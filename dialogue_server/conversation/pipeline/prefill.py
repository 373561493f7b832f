"""Filling the models' caches ahead of a turn. It changes only how soon the turn is answered."""

from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.history import RECALLED_TURNS, script_of
from dialogue_server.conversation.utterance import Utterance

READ_AHEAD_SECONDS = 3.0  # about the soonest that a next turn can end


def read_ahead(engine: Engine, session_id: str) -> None:
    """For the pause after a turn."""
    script = script_of(engine.records.load(session_id, RECALLED_TURNS))
    context = engine.context_of(session_id)
    engine.agent.read_ahead(context, script)
    engine.finder.read_ahead(context, script)


def listen_ahead(engine: Engine, session_id: str, so_far: Utterance) -> None:
    """For while the person talks."""
    assert so_far.samples is not None
    assert so_far.notes
    # The last word may be half said.
    words = engine.listener.words(so_far.samples, so_far.notes).rpartition(" ")[0]
    script = script_of(engine.records.load(session_id, RECALLED_TURNS))
    engine.agent.read_ahead(engine.context_of(session_id), script, words)
