"""The server's own turn-taking, on a clock that stands still while the models run.

So a slow reply hides no cut-in, and a wait is the judge's alone.
"""

import logging
import math
from itertools import chain, cycle

from audio_affect.sound import RATE
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
from dialogue_server.conversation.events import Down, Say
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from empathos.bench.client import FRAME, frames_of, room_frames
from empathos.bench.figures import Figures, percentile
from empathos.bench.recordings import Recording

log = logging.getLogger(__name__)

_FRAME_MS = 1000 * FRAME // RATE
_LEAD_IN, _PATIENCE = 25, 200  # frames


def wait_ms(engine: Engine, recording: Recording) -> int | None:
    """From the last sound to the first clause: negative if it cut in, and None if none came."""
    frames, room = frames_of(recording), room_frames()
    now_ms = -_FRAME_MS * (_LEAD_IN + len(frames))
    engine.clock = lambda: now_ms / 1000
    manager = TurnManager(engine, engine.records.create(DEFAULT_ROBOT_NAME, None).id)
    for frame in chain(room[:_LEAD_IN], frames, cycle(room)):
        now_ms += _FRAME_MS
        if now_ms > _PATIENCE * _FRAME_MS:
            break
        if _speaks(manager, manager.receive(frame)):
            return now_ms
    return None


def _speaks(manager: TurnManager, events: list[Down]) -> bool:
    while not any(isinstance(event, Say) for event in events):
        if not (job := manager.next_job()):
            return False
        job.abandoned = job.due == math.inf  # listening ahead changes only the speed
        events = manager.finish(job.run)
    return True


def score(engine: Engine, recordings: list[Recording]) -> Figures:
    waits: dict[str, list[int | None]] = {}
    for done, recording in enumerate(recordings):
        if done % 20 == 0:
            log.info("Played %d of %d turns", done, len(recordings))
        kind, wait = "paused" if recording.paused else "finished", wait_ms(engine, recording)
        for group in (kind, f"{kind}, {recording.origin}"):
            waits.setdefault(group, []).append(wait)
    return {group: _figures(waits[group]) for group in sorted(waits)}


def _figures(waits: list[int | None]) -> Figures:
    answered = [wait for wait in waits if wait is not None]
    whole = [wait for wait in answered if wait > 0]
    return {
        "turns": len(waits),
        "cut_short": len(answered) - len(whole),
        "unanswered": len(waits) - len(answered),
        "median_wait_ms": percentile(whole, 50),
        "p95_wait_ms": percentile(whole, 95),
    }
