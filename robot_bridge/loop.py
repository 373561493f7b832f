"""The one thread on which the bridge acts. Other threads only post work to it."""

import functools
import os
import sys
import threading
import time

if sys.version_info[0] >= 3:
    import queue
else:
    import Queue as queue

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

TICK_SECONDS = 0.1


def _uptime():
    # type: () -> float
    return os.times()[4]


# A robot sets its date once it finds a network, so the time of day will not do.
clock = getattr(time, "monotonic", _uptime)  # type: Callable[[], float]


def in_background(work, *arguments):
    # type: (Callable[..., None], *Any) -> None
    thread = threading.Thread(target=work, args=arguments)
    thread.daemon = True
    thread.start()


class Loop(object):
    def __init__(self):
        # type: () -> None
        self._work = queue.Queue()  # type: queue.Queue[Callable[[], None]]

    @property
    def backlog(self):
        # type: () -> int
        return self._work.qsize()

    def post(self, method, *arguments):
        # type: (Callable[..., None], *Any) -> None
        self._work.put(functools.partial(method, *arguments))

    def tick(self, method):
        # type: (Callable[[], None]) -> None
        """From a thread: Python 2 waits with a timeout by polling, up to 50 ms late."""

        def keep_posting():
            # type: () -> None
            while True:
                time.sleep(TICK_SECONDS)
                if self._work.empty():
                    self.post(method)

        in_background(keep_posting)

    def run_one(self):
        # type: () -> None
        self._work.get()()


class Backoff(object):
    """Waits that double, from a quarter of a second to five."""

    def __init__(self):
        # type: () -> None
        self._failures = 0

    def next_wait(self):
        # type: () -> float
        self._failures = min(self._failures + 1, 10)
        return min(0.125 * 2.0**self._failures, 5.0)

    def reset(self):
        # type: () -> None
        self._failures = 0
