"""Steadying the fused estimate from turn to turn."""

import math
from collections.abc import Sequence

from dialogue_server.affect.estimates import Affect, Estimate

_MOST = 0.4  # the last turn's weight, where nothing has changed
_JITTER = 0.35  # the distance on the circumplex that the voice's error alone can explain


def smoothed(affect: Affect, earlier: Sequence[Affect]) -> Affect:
    """A small move is damped, and a large one passes whole.

    Only a voice is steadied, and never the emotions: the agent has already read the words in the
    light of earlier turns.
    """
    now, last = affect.fused, earlier[-1].fused if earlier else None
    if not (now and last and affect.voice):
        return affect
    move = math.hypot(now.valence - last.valence, now.arousal - last.arousal)
    fraction = _MOST * math.exp(-((move / _JITTER) ** 2))
    fused = Estimate.of(
        now.emotions,
        now.valence + fraction * (last.valence - now.valence),
        now.arousal + fraction * (last.arousal - now.arousal),
    )
    return affect.model_copy(update={"fused": fused})
