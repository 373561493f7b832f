"""Whether a voice could be the one heard so far. Pitch is all that there is to go by."""

import collections
import math

MYPY = False
if MYPY:
    from typing import Any


def pitch_in(affect):
    # type: (dict[str, Any]) -> float | None
    return (affect.get("voice") or {}).get("pitch_hz")


class Voices(object):
    def __init__(self, octaves):
        # type: (float) -> None
        self._octaves = octaves
        self._pitches = collections.deque(maxlen=30)  # type: collections.deque[float]

    def learn(self, pitch):
        # type: (float | None) -> None
        if pitch:
            self._pitches.append(float(pitch))

    def differs(self, pitch):
        # type: (float | None) -> bool
        if not (pitch and self._pitches):
            return False
        return min(abs(math.log(pitch / known, 2)) for known in self._pitches) > self._octaves
