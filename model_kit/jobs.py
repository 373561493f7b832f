"""Sharing the processor among conversations: the work that is wanted soonest goes first."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")

_POLL_SECONDS = 0.02
_current: ContextVar["Job[Any] | None"] = ContextVar("job", default=None)


class AbandonedError(Exception):
    """Ends a job that nobody waits for any more."""


def give_way() -> None:
    """Call before each pass of a model. Here a job may be made to wait, or be ended."""
    if job := _current.get():
        job.take_lane()
        if job.abandoned:
            raise AbandonedError


def result_aside(future: Future[Result], seconds: float, abandonable: bool = True) -> Result:
    """Wait for something that needs no processor, and let other jobs run meanwhile."""
    job, deadline = _current.get(), time.monotonic() + seconds
    if not job or wait([future], min(_POLL_SECONDS, seconds)).done:
        return future.result(seconds)
    job.aside = True
    job.take_lane()
    try:
        while time.monotonic() < deadline and not wait([future], _POLL_SECONDS).done:
            if abandonable and job.abandoned:
                raise AbandonedError
        return future.result(0)
    finally:
        job.aside = False
        job.take_lane()


@dataclass(eq=False)
class Job(Generic[Result]):
    """Any thread may bring `due` forward or set `abandoned`."""

    work: Callable[[], Result]
    due: float  # when its result is wanted
    runs_models: bool = True  # or it waits for nobody
    begun: bool = False
    abandoned: bool = False
    aside: bool = False  # it wants no lane for now
    take_lane: Callable[[], None] = lambda: None

    def run(self) -> Result:
        outer = _current.set(self)
        try:
            give_way()
            self.begun = True
            return self.work()
        finally:
            _current.reset(outer)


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

    @property
    def earliest_waiting(self) -> float:
        """When the most urgent job that has no lane was due."""
        with self._changed:
            return min((job.due for job in self._waiting()), default=math.inf)

    def run(self, job: Job[Result]) -> Result:
        if not job.runs_models:
            return job.run()
        with self._changed:
            self._jobs.append(job)
        try:
            job.take_lane = partial(self._take_lane, job)
            return job.run()
        finally:
            job.take_lane = lambda: None  # or the cycle would keep its work in memory
            with self._changed:
                self._jobs.remove(job)
                self._running.discard(job)
                self._fill_lanes()

    def _take_lane(self, job: Job[Any]) -> None:
        with self._changed:
            self._running.discard(job)
            self._fill_lanes()
            self._changed.wait_for(lambda: job.aside or job in self._running)

    def _waiting(self) -> list[Job[Any]]:
        return [job for job in self._jobs if job not in self._running and not job.aside]

    def _fill_lanes(self) -> None:
        waiting = self._waiting()
        # An abandoned job needs its lane only to leave.
        waiting.sort(key=lambda job: (not job.abandoned, job.due))
        self._running.update(waiting[: self._lanes - len(self._running)])
        if len(self._jobs) > 1:
            self._changed.notify_all()
        elif waiting:
            self._changed.notify()
