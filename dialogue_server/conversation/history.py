"""A conversation's stored turns, as the models are shown them."""

from dialogue_server.conversation.care import CAREFUL_TURNS
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.taking_back import taken_back
from dialogue_server.persona.persona import NO_PERSONA
from dialogue_server.text import words_of
from dialogue_server.writers.briefing import Aside, Briefing
from dialogue_server.writers.notes import note_on

RECALLED_TURNS = 64  # so that a turn's work stops growing; no question in these is asked again


def script_of(session: Session) -> Briefing:
    """An exchange that they took back is left empty."""
    forgotten = session.turns[0].index - 1 if session.turns else 0
    numbered = dict(enumerate(session.turns, forgotten))
    unsaid = {index - 1 for index in taken_back(session.turns)}
    shown = {n: turn for n, turn in numbered.items() if n not in unsaid}
    exchanges = [(t.heard, t.reply) if n in shown else ("", "") for n, t in numbered.items()]
    notes = {n: note_on(turn.affect) for n, turn in shown.items()}
    # The turn before an alarm may be its first half.
    near = range(-1, CAREFUL_TURNS + 1)
    private = frozenset(n + step for n, turn in numbered.items() if turn.safety for step in near)
    return Briefing(
        robot_name=session.robot_name,
        situation=session.situation,
        exchanges=exchanges,
        forgotten=forgotten,
        notes=notes,
        private=private | unsaid,
        persona=session.persona or NO_PERSONA,
        asides={
            n: Aside(turn.direction or "", turn.tool_results, turn.tool_calls)
            for n, turn in shown.items()
        },
    )


def goes_unanswered(last: Turn, heard: str) -> bool:
    """Words that got no reply and are said again, as after a dropped link, are one turn."""
    before, now = words_of(last.heard), words_of(heard)
    # The link may have dropped in mid-word.
    begins = len(before) > 2 and before[:-1] == now[: len(before) - 1] and len(now) > len(before)
    return last.interrupted and not last.reply and (before == now or (begins and not last.safety))
