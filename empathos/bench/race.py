"""The same recordings, played to each system in turn."""

import asyncio
import logging

from empathos.bench.client import Manner, conversation
from empathos.bench.exchange import Outcome
from empathos.bench.figures import Figures, summary
from empathos.bench.recordings import Recording
from empathos.bench.systems import Launch, started

log = logging.getLogger(__name__)

TURNS_A_CONVERSATION = 6
# Pipecat ends a turn that it thinks unfinished after 3 s, and that may be a second reply.
_PATIENT = Manner(linger_seconds=4.0)


async def play(url: str, recordings: list[Recording], manner: Manner) -> list[Outcome]:
    outcomes = []
    for first in range(0, len(recordings), TURNS_A_CONVERSATION):
        async with conversation(url, manner) as robot:
            for recording in recordings[first : first + TURNS_A_CONVERSATION]:
                outcomes.append(await robot.hear(recording))
                log.info("  %10s  %s", _verdict(outcomes[-1]), recording.text[:70])
    return outcomes


def warm(url: str, warm_up: Recording) -> None:
    log.info("Warming up, with a turn that does not count")
    asyncio.run(play(url, [warm_up], Manner()))


def run(name: str, launch: Launch, warm_up: Recording, recordings: list[Recording]) -> Figures:
    with started(launch) as system:
        warm(system.url, warm_up)
        log.info("Playing %d turns to %s", len(recordings), name)
        outcomes = asyncio.run(play(system.url, recordings, _PATIENT))
        costs = {"peak_memory_mb": system.peak_memory_mb(), "start_seconds": system.start_seconds}
    return costs | summary(outcomes)


def _verdict(outcome: Outcome) -> str:
    if outcome.wait_ms is not None:
        return f"{outcome.wait_ms:.0f} ms"
    return "cut in" if outcome.cut_in else "unanswered"
