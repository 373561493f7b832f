"""Sharing the processor among conversations: the work that is wanted soonest goes first."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")

_give_way: ContextVar[Callable[[], None]] = ContextVar("give_way", default=lambda: None)


class AbandonedError(Exception):
    """Ends a job that nobody waits for any more."""


def give_way() -> None:
    """Call before each pass of a model. Here a job may be made to wait, or be ended."""
    _give_way.get()()


@dataclass(eq=False)
class Job(Generic[Result]):
    """Any thread may bring `due` forward or set `abandoned`."""

    work: Callable[[], Result]
    due: float  # when its result is wanted
    runs_models: bool = True  # or it waits for nobody
    begun: bool = False
    abandoned: bool = False

    def run(self, wait: Callable[[], None] = lambda: None) -> Result:
        def check() -> None:
            wait()
            if self.abandoned:
                raise AbandonedError

        outer = _give_way.set(check)
        try:
            check()
            self.begun = True
            return self.work()
        finally:
            _give_way.reset(outer)


class Scheduler:
    """Runs `lanes` jobs at once, each on its caller's thread.

    Earliest due first starves nobody, since a job that waits becomes the earliest.
    """

    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        self._changed = threading.Condition()
        self._jobs: list[Job[Any]] = []
        self._running: set[Job[Any]] = set()

    def __len__(self) -> int:
        return len(self._jobs)

    def run(self, job: Job[Result]) -> Result:
        if not job.runs_models:
            return job.run()
        with self._changed:
            self._jobs.append(job)
        try:
            return job.run(partial(self._take_lane, job))
        finally:
            with self._changed:
                self._jobs.remove(job)
                self._running.discard(job)
                self._fill_lanes()

    def _take_lane(self, job: Job[Any]) -> None:
        with self._changed:
            self._running.discard(job)
            self._fill_lanes()
            self._changed.wait_for(lambda: job in self._running)

    def _fill_lanes(self) -> None:
        waiting = [job for job in self._jobs if job not in self._running]
        # An abandoned job needs its lane only to leave.
        waiting.sort(key=lambda job: (not job.abandoned, job.due))
        self._running.update(waiting[: self._lanes - len(self._running)])
        if len(self._jobs) > 1:
            self._changed.notify_all()
        elif waiting:
            self._changed.notify()
