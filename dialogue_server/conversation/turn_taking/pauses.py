"""Learning how long this person stops to think, when they seem to have finished."""

from collections import deque

_KEPT_TURNS = 6
_MARGIN_MS, _LONGEST_MS = 150, 1500


class Pauses:
    def __init__(self) -> None:
        self._longest = deque[int](maxlen=_KEPT_TURNS)  # of each turn; 0 if none misled

    def note(self, longest_ms: int, replaces: bool) -> None:
        if replaces and self._longest:
            longest_ms = max(longest_ms, self._longest.pop())
        self._longest.append(longest_ms)

    @property
    def wait_ms(self) -> int:
        """Enough for a pause that came in over a third of their turns. A stray one is ignored."""
        ranked = sorted(self._longest, reverse=True)
        usual = ranked[len(ranked) // 3] if ranked else 0
        return min(usual + _MARGIN_MS, _LONGEST_MS) if usual else 0
