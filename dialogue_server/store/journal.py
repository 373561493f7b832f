"""The records as a live turn uses them: no wait is unbounded, and no alarm depends on them.

A turn with `safety` set, and any that follows while it is unsaved, is kept in memory and tried
again until the database takes it. Any other turn fails if it cannot be stored.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from dialogue_server.causality.explanation import Explanation
from dialogue_server.conversation.errors import OvertakenError, RefusedError
from dialogue_server.conversation.records import Receipt, Session, Turn
from dialogue_server.persona.persona import Persona
from dialogue_server.store.database import StorageError
from dialogue_server.store.quotations import blank
from dialogue_server.store.store import Store
from model_kit.jobs import result_aside

log = logging.getLogger(__name__)
Result = TypeVar("Result")

WRITE_SECONDS, READ_SECONDS, RETRY_SECONDS = 5.0, 2.0, 1.0
_ALARM_SECONDS = {False: 0.2, True: 1.0}  # for a clause; for the whole turn
_SHORT_SECONDS, _DOUBT_SECONDS = 0.1, 5.0  # once a read has hung, the next ones' wait; for so long
_STOP_SECONDS = 1.0
_KNOWN, _KNOWN_TURNS, _MOST_UNSAVED = 400, 8, 200
_SLOW = "The database is too slow just now, so this turn was given up."


@dataclass(eq=False)
class _Write:
    turn: Turn
    rest: tuple[Explanation | None, bool, np.ndarray | None, Receipt | None]
    insists: bool
    outcome: Future[None] = field(default_factory=Future)
    awaited: bool = True


class Journal:
    def __init__(self, store: Store) -> None:
        self.store, self._lock = store, threading.RLock()
        self._known: dict[Hashable, Any] = {}  # the longest unused first
        self._queues: dict[str, deque[_Write]] = {}
        self._unrecorded: set[str] = set()  # whose request to stop recording is not yet stored
        self._readers, self._doubted_until = ThreadPoolExecutor(16, "records"), 0.0

    @property
    def is_behind(self) -> bool:
        with self._lock:
            return any(w.insists and not w.awaited for q in self._queues.values() for w in q)

    def create(
        self, robot_name: str, situation: str | None, persona: Persona | None = None
    ) -> Session:
        return self.remember(self.store.create(robot_name, situation, persona=persona))

    def stop_recording(self, session_id: str) -> None:
        """It holds at once, and is stored as soon as the database takes it."""
        self._unrecorded.add(session_id)
        stored: Future[None] = Future()
        threading.Thread(target=self._store_stop, args=(session_id, stored), daemon=True).start()
        with suppress(TimeoutError):
            result_aside(stored, _STOP_SECONDS, abandonable=False)

    def load(self, session_id: str, last: int | None = None) -> Session:
        with self._lock:  # first, or a turn saved meanwhile would be in neither
            unsaved = [write.turn for write in self._queues.get(session_id, ()) if write.insists]
        session = self.recall(session_id, lambda: self.store.load(session_id, last), self._merged)
        turns = _with(session.turns, unsaved)
        kept = turns if last is None else turns[max(len(turns) - last, 0) :]
        return session.model_copy(update={"turns": kept})

    def explanation(self, session_id: str, index: int) -> Explanation:
        return self.store.explanation(session_id, index)

    def recall(
        self, key: Hashable, read: Callable[[], Result], keep: Callable[[Result], Any] | None = None
    ) -> Result:
        """What `read` gives or, if the database fails or hangs, what it gave last time."""
        with self._lock:
            is_known, known = key in self._known, self._known.get(key)
        try:
            result = self.promptly(read) if is_known else read()
        except StorageError:
            if not is_known:
                raise
            return known  # type: ignore[return-value]
        except Exception:
            self.forget(key)
            raise
        self._note(key, keep(result) if keep else result)
        return result

    def promptly(self, work: Callable[[], Result]) -> Result:
        """It raises StorageError rather than hang."""
        seconds = _SHORT_SECONDS if time.monotonic() < self._doubted_until else READ_SECONDS
        try:
            return result_aside(future := self._readers.submit(work), seconds, abandonable=False)
        except TimeoutError as error:
            future.cancel()
            self._doubted_until = time.monotonic() + _DOUBT_SECONDS
            raise StorageError("The database does not answer.") from error

    def remember(self, session: Session) -> Session:
        self._note(session.id, self._merged(session))
        return session

    def remembered(self, session_id: str) -> Session | None:
        session: Session | None = self._known.get(session_id)
        return session

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._known.pop(key, None)

    def save_turn(
        self,
        session_id: str,
        turn: Turn,
        explanation: Explanation | None = None,
        durable: bool = True,
        samples: np.ndarray | None = None,
        receipt: Receipt | None = None,
    ) -> None:
        samples = None if session_id in self._unrecorded else samples
        with self._lock:
            queue = self._queues.setdefault(session_id, deque())
            stalled = any(not write.awaited for write in queue)
            follows = any(write.insists for write in queue) and len(queue) < _MOST_UNSAVED
            write = _Write(
                turn, (explanation, durable, samples, receipt), follows or bool(turn.safety)
            )
            if len(queue) > 1 and queue[-1].turn.index == turn.index and not queue[-1].awaited:
                queue.pop()  # an earlier state of the same turn
            queue.append(write)
            if len(queue) == 1:
                threading.Thread(target=self._drain, args=(session_id, queue), daemon=True).start()
        seconds = _ALARM_SECONDS[durable] if write.insists else WRITE_SECONDS
        self._await(write, 0 if stalled else seconds)
        with self._lock:
            if session := self.remembered(session_id):
                self.remember(session.model_copy(update={"turns": _with(session.turns, [turn])}))

    def flush(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (self._queues or self._unrecorded) and time.monotonic() < deadline:
            time.sleep(0.05)
        if self.is_behind:
            log.error("Turns with an alarm were never stored, in %s", ", ".join([*self._queues]))

    def _store_stop(self, session_id: str, stored: Future[None]) -> None:
        while not self.store.database.closed.is_set():
            try:
                with suppress(RefusedError):  # it has been deleted
                    self.store.stop_recording(session_id)
                break
            except StorageError as error:
                log.error("A request to stop recording waits to be stored. %s", error)
                self.store.database.closed.wait(RETRY_SECONDS)
        self._unrecorded.discard(session_id)
        stored.set_result(None)

    def _await(self, write: _Write, seconds: float) -> None:
        try:
            result_aside(write.outcome, seconds, abandonable=False)
        except OvertakenError:
            raise
        except TimeoutError as error:
            if not write.insists:
                write.outcome.cancel()
                raise StorageError(_SLOW) from error
        except (StorageError, RefusedError):
            if not write.insists:  # or it is said, even if it may not be kept
                raise
        finally:
            write.awaited = False

    def _drain(self, session_id: str, queue: deque[_Write]) -> None:
        more = True
        while more:
            write = queue[0]
            wanted = write.outcome.set_running_or_notify_cancel()
            failure = self._carry_out(session_id, write) if wanted else None
            with self._lock:  # before the caller is told, whose next load must not find it here
                queue.popleft()
                if not (more := bool(queue)):
                    del self._queues[session_id]
            if failure and write.insists:
                log.error("A turn in %s was not kept (%s)", session_id, type(failure).__name__)
            if wanted and not write.outcome.done():
                write.outcome.set_exception(failure) if failure else write.outcome.set_result(None)

    def _carry_out(self, session_id: str, write: _Write) -> Exception | None:
        while True:
            try:
                self._save(session_id, write)
            except StorageError as error:
                if not write.insists or self.store.database.closed.is_set():
                    return error
                if not write.outcome.done():
                    log.error("A turn with an alarm waits to be stored. %s", error)
                    write.outcome.set_exception(error)
                self.store.database.closed.wait(RETRY_SECONDS)
            except Exception as error:
                return error
            else:
                return None

    def _save(self, session_id: str, write: _Write) -> None:
        try:
            self.store.save_turn(session_id, write.turn, *write.rest)
        except OvertakenError:
            if write.awaited or not write.insists or self.store.answered(session_id, write.rest[3]):
                raise
            # It has been said, and another server has gone on meanwhile: it goes at the end.
            index = self.store.load(session_id, 1).turns[0].index + 1
            self.store.save_turn(
                session_id, write.turn.model_copy(update={"index": index}), *write.rest
            )

    def _merged(self, session: Session) -> Session:
        """With the earlier turns that are known, since a load may ask for few."""
        known = self.remembered(session.id)
        first = session.turns[0].index if session.turns else np.inf
        earlier = [turn for turn in known.turns if turn.index < first] if known else []
        turns = [*earlier, *session.turns][-_KNOWN_TURNS:]
        return _without_consent(session.model_copy(update={"turns": turns}))

    def _note(self, key: Hashable, value: object) -> None:
        with self._lock:
            self._known.pop(key, None)
            self._known[key] = value
            if len(self._known) > _KNOWN:
                del self._known[next(iter(self._known))]


def _without_consent(session: Session) -> Session:
    """Consent is never remembered: a command or another server may withdraw it at any time."""
    if not session.participant:
        return session
    turns = [t.model_copy(update=blank(t.author)) if t.memories else t for t in session.turns]
    withheld = session.memories_withheld or bool(session.memories)
    return session.model_copy(
        update={
            "outside_writer": False,
            "memories": [],
            "memories_withheld": withheld,
            "turns": turns,
        }
    )


def _with(turns: list[Turn], later: list[Turn]) -> list[Turn]:
    by_index = {turn.index: turn for turn in [*turns, *later]}
    return [by_index[index] for index in sorted(by_index)]
