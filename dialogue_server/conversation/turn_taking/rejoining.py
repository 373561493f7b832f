"""Speech that resumes just as the robot begins is the rest of the turn, and no answer to it."""

import numpy as np

from audio_affect.listener import Notes
from audio_affect.sound import RATE
from dialogue_server.conversation.turn_taking.endpointing import PART_SECONDS
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn
from dialogue_server.conversation.utterance import Utterance

_WITHIN_SECONDS = 1.15  # of the reply's start, with the time that it takes to notice a voice
_LONGEST_PAUSE_MS = 4000


def resumes(turn: PendingTurn, last: PendingTurn, now: float, max_seconds: float) -> bool:
    """Whether `turn`, which has just begun, goes on from `last`, which was answered."""
    playback, said = last.answer, last.whole_utterance
    if not (playback and said and said.samples is not None and turn.follows is last):
        return False
    if playback.failure or playback.interrupted or playback.heard_out:
        return False
    if playback.reply.turn and not replaces(last):
        return False
    # A client that sends a clip and then waits for its reply has judged the end for itself.
    waited = not (turn.progress.live or playback.active)
    soon = playback.spoke_at is None or now - playback.spoke_at <= _WITHIN_SECONDS
    fits = len(said.samples) < max_seconds * RATE / 2
    return soon and fits and not waited and turn.progress.gap_ms <= _LONGEST_PAUSE_MS


def replaces(last: PendingTurn) -> int | None:
    """Its index, unless it is an alarm, has been acted on, or may be approved by that index."""
    turn = last.answer and last.answer.reply.turn
    if not turn or turn.safety or turn.tool_calls or turn.command or turn.farewell or turn.draft:
        return None
    return turn.index


def joined(first: Utterance, rest: Utterance, index: int) -> Utterance:
    """Heard again as one, so that a sentence that was cut in two reads whole."""
    assert first.samples is not None
    assert rest.samples is not None
    before, after, length = first.notes or Notes(), rest.notes or Notes(), len(first.samples)
    cuts = [cut for cut in before.cuts if cut < length]
    cuts += [length] * (length - max(cuts, default=0) >= PART_SECONDS * RATE)
    cuts += [length + cut for cut in after.cuts]
    guess = before.guess[:-1] * (length not in cuts) + after.guess
    notes = Notes(cuts, dict(before.parts), guess, before.names, after.known)
    return Utterance(
        samples=np.concatenate([first.samples, rest.samples]), notes=notes, rejoins=index
    )
