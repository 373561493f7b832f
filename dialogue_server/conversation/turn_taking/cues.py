"""Showing that the robot is listening, and that it is thinking."""

from audio_affect.sound import RATE
from dialogue_server.conversation.events import Cue, Down
from dialogue_server.conversation.turn_taking.endpointing import Microphone
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn

_NOD_AFTER_MS = 240
_BETWEEN_NODS = 3 * RATE  # samples
_HESITANT_MS = 500  # of extra waiting: the person seems to have more to say
LATE_SECONDS = 1.0


def nod(microphone: Microphone) -> list[Down]:
    """At a pause in mid-thought, and now and then at a pause in a long turn."""
    pending = microphone.turn
    if not pending or pending.over or not pending.utterance or pending.utterance.samples is None:
        return []
    since = len(pending.utterance.samples) - pending.progress.nodded_at
    if not microphone.silent_for(_NOD_AFTER_MS) or since < (
        1 if _hesitant(pending) else _BETWEEN_NODS
    ):
        return []
    pending.progress.nodded_at += since
    return [Cue(cue="nod")]


def thinking(unanswered: list[PendingTurn], microphone: Microphone, now: float) -> list[Down]:
    """Once for a turn, and never while the wait is the person's own."""
    pending = next(iter(unanswered), None)
    if (
        not pending
        or pending.progress.shown_thinking
        or pending.over
        or now - pending.last_sound_at < LATE_SECONDS
    ):
        return []
    if pending is microphone.turn and not microphone.silent_for(microphone.wait_ms(pending)):
        return []
    pending.progress.shown_thinking = pending.utterance is not None
    return [Cue(cue="thinking")] if pending.progress.shown_thinking else []


def _hesitant(pending: PendingTurn) -> bool:
    return pending.head_start is not None and pending.head_start.extra_wait_ms >= _HESITANT_MS
