"""Showing that the robot is listening, and that it is thinking."""

from audio_affect.sound import RATE
from dialogue_server.conversation.bids import Bid, Microphone
from dialogue_server.conversation.events import Cue, Down

_NOD_AFTER_MS = 240
_BETWEEN_NODS = 3 * RATE  # samples
_HESITANT_MS = 500  # of extra waiting: the person seems to have more to say
LATE_SECONDS = 1.0


def nod(microphone: Microphone) -> list[Down]:
    """At a pause in mid-thought, and now and then at a pause in a long turn."""
    bid = microphone.bid
    if not bid or bid.over or not bid.utterance or bid.utterance.samples is None:
        return []
    since = len(bid.utterance.samples) - bid.nodded_at
    if not microphone.silent_for(_NOD_AFTER_MS) or since < (1 if _hesitant(bid) else _BETWEEN_NODS):
        return []
    bid.nodded_at += since
    return [Cue(cue="nod")]


def thinking(unanswered: list[Bid], microphone: Microphone, now: float) -> list[Down]:
    """Once for a turn, and never while the wait is the person's own."""
    bid = next(iter(unanswered), None)
    if not bid or bid.shown_thinking or bid.over or now - bid.last_sound_at < LATE_SECONDS:
        return []
    if bid is microphone.bid and not microphone.silent_for(microphone.wait_ms(bid)):
        return []
    bid.shown_thinking = bid.utterance is not None
    return [Cue(cue="thinking")] if bid.shown_thinking else []


def _hesitant(bid: Bid) -> bool:
    return bid.head_start is not None and bid.head_start.extra_wait_ms >= _HESITANT_MS
