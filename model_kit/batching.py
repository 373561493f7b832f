"""Calls from many threads, answered in batches by one."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Request = TypeVar("Request")
Answer = TypeVar("Answer")


class DynamicBatcher(Generic[Request, Answer]):
    """A batch is whatever arrived during the last one, so a lone caller never waits for company.

    `step` answers None to a request that needs more steps. That one keeps its place, ahead of
    any newcomers.
    """

    def __init__(
        self, step: Callable[[list[Request]], Sequence[Answer | None]], largest: int
    ) -> None:
        self._step, self._largest = step, largest
        self._waiting = deque[tuple[Request, Future[Answer]]]()
        self._worker = ThreadPoolExecutor(1, "batcher")  # its thread ends when it is collected

    def __call__(self, request: Request) -> Answer:
        future = Future[Answer]()
        self._waiting.append((request, future))
        self._worker.submit(self._drain)
        return future.result()

    def _drain(self) -> None:
        batch: list[tuple[Request, Future[Answer]]] = []
        while batch or self._waiting:
            while self._waiting and len(batch) < self._largest:
                batch.append(self._waiting.popleft())
            try:
                answers = list(zip(batch, self._step([r for r, _ in batch]), strict=True))
            except Exception as error:
                answers = []
                for _, future in batch:
                    future.set_exception(error)
            batch = [entry for entry, answer in answers if answer is None]
            for (_, future), answer in answers:
                if answer is not None:
                    future.set_result(answer)
