"""Many robots in conversation with our server at once."""

import asyncio
import logging
import random
from dataclasses import dataclass, field
from itertools import cycle
from time import monotonic

from empathos.bench.client import Manner, RefusedError, conversation, frames_of
from empathos.bench.exchange import Outcome
from empathos.bench.figures import Figures, percentile, summary
from empathos.bench.recordings import Recording

log = logging.getLogger(__name__)

STAGGER_SECONDS = 8.0  # about one turn and its reply


@dataclass
class _Tally:
    outcomes: list[Outcome] = field(default_factory=list)
    lateness: list[float] = field(default_factory=list)
    refused: int = 0


async def crowd(
    url: str,
    recordings: list[Recording],
    robots: int,
    seconds: float,
    stagger: float = STAGGER_SECONDS,
) -> Figures:
    """Only turns that end while every robot is in conversation count."""
    log.info("%d in conversation for %g s", robots, seconds)
    for recording in recordings:
        frames_of(recording)  # now, so that mixing delays no microphone
    tally = _Tally()
    opens = monotonic() + stagger
    closes = opens + seconds

    async def talk(number: int) -> None:
        await asyncio.sleep(stagger * number / robots)
        order = cycle(random.Random(number).sample(recordings, len(recordings)))
        try:
            async with conversation(url, Manner(speaks=True)) as robot:
                while monotonic() < closes:
                    outcome = await robot.hear(next(order))
                    if opens <= robot.last_sound <= closes:
                        tally.outcomes.append(outcome)
                tally.lateness += robot.lateness
        except RefusedError:
            tally.refused += 1

    await asyncio.gather(*map(talk, range(robots)))
    late = percentile([1000 * seconds for seconds in tally.lateness], 95)
    point = {"robots": robots, "refused": tally.refused, "client_late_p95_ms": late}
    return point | summary(tally.outcomes)
