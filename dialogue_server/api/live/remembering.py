"""Drawing memories in the background. The store knows what is undrawn, so a restart loses none."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from dialogue_server.conversation.directing.drawing import draw
from dialogue_server.conversation.directing.welcome import welcome
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import UnknownSessionError
from dialogue_server.conversation.utterance import Line
from dialogue_server.store.database import StorageError
from dialogue_server.store.memories import Undrawn
from dialogue_server.store.past import days_of, last_visit
from dialogue_server.store.store import Store
from model_kit.jobs import Job

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 15
_ABANDONED = timedelta(minutes=3)  # of silence, in a conversation that nobody ended
_DUE_SECONDS = 10  # so that every live turn goes first


class Remembering:
    """`run` does a job in its turn, on the caller's thread."""

    def __init__(
        self, engine: Engine, store: Store, run: Callable[[Job[Any]], Any] = Job.run
    ) -> None:
        self._engine, self._store, self._run = engine, store, run
        self._wanted: set[str] = set()  # conversations and participants
        self._stirred = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._keep_sweeping, name="remembering", daemon=True).start()

    def soon(self, session_or_participant: str) -> None:
        """Without waiting for an end, or a silence."""
        self._wanted.add(session_or_participant)
        self._stirred.set()

    def sweep(self) -> None:
        wanted = {self._wanted.pop() for _ in range(len(self._wanted))}
        memories = self._store.memories
        everything = memories.undrawn(timedelta(0)) if wanted else []
        first = [each for each in everything if wanted & {each.session, each.participant}]
        for undrawn in dict.fromkeys([*first, *memories.undrawn(_ABANDONED)]):
            try:
                self._draw(undrawn, _DUE_SECONDS)
            except StorageError:
                raise
            except Exception:  # which must not cost anyone else theirs
                log.exception("Memories could not be drawn from %s", undrawn.session)
            if self._wanted and undrawn not in first:  # a backlog, as after an upgrade, can wait
                return

    def greeting(self, session_id: str, introduces: bool = True) -> Line | None:
        """While nothing has been said. A visit that was never ended is drawn from first."""
        engine, store = self._engine, self._store
        session, last = engine.load(session_id), None
        if session.turns or session.is_silent:
            return None
        if session.participant and store.memories.may_recall(session_id):
            for undrawn in store.memories.undrawn(timedelta(0), participant=session.participant):
                self._draw(undrawn, 0)
            last = (earlier := last_visit(store.database, session)) and store.load(earlier)
            session = engine.load(session_id)
        greet = partial(welcome, engine, session, last or None, introduces)
        line: Line | None = self._run(Job(greet, engine.clock(), bool(session.memories)))
        return line

    def _draw(self, undrawn: Undrawn, patience: float) -> None:
        store = self._store
        try:
            session = store.load(undrawn.session)
        except UnknownSessionError:  # deleted meanwhile
            return
        days = days_of(store.database, undrawn.session, undrawn.first, undrawn.last)
        job = Job(partial(draw, self._engine, session, days), self._engine.clock() + patience)
        store.memories.mark_drawn(undrawn, self._run(job))

    def _keep_sweeping(self) -> None:
        closed = self._store.database.closed
        while not closed.is_set():
            self._stirred.clear()
            try:
                self.sweep()
            except StorageError as error:
                log.debug("Memories will be drawn later. %s", error)
            self._stirred.wait(_SWEEP_SECONDS)
