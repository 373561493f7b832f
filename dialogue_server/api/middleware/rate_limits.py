"""How often each caller may ask, and how much it may have open."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastapi import HTTPException

from dialogue_server.api.middleware.callers import Caller
from dialogue_server.settings import Settings

MAX_REQUESTS_AT_ONCE = 12


class Bucket:
    """It holds `size` tokens, and fills from empty in `seconds`."""

    def __init__(self, size: int, seconds: float, clock: Callable[[], float] = time.monotonic):
        self._size, self._rate, self._clock = size, size / seconds, clock
        self._tokens, self._filled_at = float(size), clock()

    def take(self, tokens: int = 1) -> float:
        """Returns 0, or takes nothing and returns the seconds until there are enough."""
        now = self._clock()
        self._tokens = min(self._size, self._tokens + (now - self._filled_at) * self._rate)
        self._filled_at = now
        if self._tokens < tokens:
            return (tokens - self._tokens) / self._rate
        self._tokens -= tokens
        return 0


class RateLimits:
    def __init__(self, settings: Settings) -> None:
        self._per_minute, self._streams = settings.max_requests_per_minute, settings.max_streams
        self._buckets = defaultdict[str | None, Bucket](lambda: Bucket(self._per_minute, 60))
        self._open = Counter[tuple[str | None, bool]]()

    @contextmanager
    def spent_by(self, caller: Caller, is_stream: bool) -> Iterator[None]:
        if wait := self._buckets[caller.owner].take():
            raise _too_many(f"{self._per_minute:,} requests a minute", wait)
        most, held = self._streams if is_stream else MAX_REQUESTS_AT_ONCE, (caller.owner, is_stream)
        if not caller.is_operator and self._open[held] >= most:
            raise _too_many(f"{most} {'streams' if is_stream else 'requests'} at once", 1)
        self._open[held] += 1
        try:
            yield
        finally:
            self._open[held] -= 1


def _too_many(limit: str, wait: float) -> HTTPException:
    retry = {"Retry-After": str(math.ceil(wait))}
    return HTTPException(429, f"This caller is past its limit of {limit}.", retry)
