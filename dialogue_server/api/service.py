"""The engine as the event loop sees it: jobs on their own threads, turns in order, and limits."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Annotated, Protocol, TypeVar
from weakref import WeakValueDictionary

from fastapi import Depends, HTTPException
from fastapi.requests import HTTPConnection
from starlette.concurrency import run_in_threadpool

from dialogue_server.api.live.alarm import Alarms
from dialogue_server.api.live.fleet import FleetLive
from dialogue_server.api.live.remembering import Remembering
from dialogue_server.api.live.roster import Changed, Live
from dialogue_server.conversation.care import CAREFUL_TURNS
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.errors import ConflictError, NotFoundError, UnknownSessionError
from dialogue_server.conversation.pipeline.prefill import READ_AHEAD_SECONDS, read_ahead
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.utterance import Line
from dialogue_server.persona.activities.script import Activity
from dialogue_server.store.journal import Journal
from dialogue_server.store.store import Store
from model_kit.jobs import Job, Scheduler

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_REQUESTS_EACH = 4  # that may wait, for each conversation that there is room for
_RETRY_SECONDS = "10"
_LAST_SECONDS, _MOST_LATE_SECONDS = 6, 5


class Voice(Protocol):
    def pcm(self, text: str, rate: float, pitch: float, volume: float) -> bytes: ...


class BusyError(HTTPException):
    def __init__(self, cause: str) -> None:
        super().__init__(503, f"{cause}: try again shortly.", {"Retry-After": _RETRY_SECONDS})


class Service:
    def __init__(self, engine: Engine, synthesiser: Voice) -> None:
        self.engine, self.synthesiser = engine, synthesiser
        assert isinstance(engine.records, Store)
        self.store, database = engine.records, engine.records.database
        engine.records = self.journal = Journal(self.store)
        self.live = Live() if database.is_sqlite else FleetLive(database, self._drop)
        self.alarms = Alarms(self.live, engine.settings.crisis_webhook)
        engine.on_alarm = self.alarms.sound
        self._most_requests = _REQUESTS_EACH * engine.capacity
        # On a CPU one pass takes every core. A GPU wants many callers, whose passes it batches.
        self._scheduler = Scheduler(1 if engine.agent.device == "cpu" else engine.capacity)
        # Enough that the scheduler, and never this pool, decides who waits.
        self._threads = ThreadPoolExecutor(3 * self._most_requests, "jobs")
        # Its own, so that a long text to speak holds up nobody's turn.
        self._speech = ThreadPoolExecutor(1, "speech")
        self._turn_locks: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()
        self._present = Counter[str]()
        self._requests = 0
        self._reading: dict[str, tuple[Job[None], asyncio.Task[None]]] = {}
        self.remembering = Remembering(engine, self.store, self._scheduler.run)
        self.remembering.start()
        engine.on_stop_recording, engine.on_forget = self._stop_recording, self._forget_memories
        engine.on_activity = self.set_activity

    async def run(self, job: Job[Result]) -> Result:
        in_context = copy_context().run  # so that the job's log lines keep the request's id
        return await asyncio.wrap_future(self._threads.submit(in_context, self._scheduler.run, job))

    async def speak(self, text: str, rate: float, pitch: float, volume: float) -> bytes:
        with self.request():
            speech = self._speech.submit(self.synthesiser.pcm, text, rate, pitch, volume)
            return await asyncio.wrap_future(speech)

    def turn_lock(self, session_id: str | None) -> asyncio.Lock:
        """Held for a whole turn, so that two sent at once to one conversation never mix."""
        if session_id in self._reading:  # the turn that wants the lock will read the rest itself
            self._reading[session_id][0].abandoned = True
        return self._turn_locks.setdefault(session_id, asyncio.Lock())

    def forget(self, session_ids: list[str]) -> None:
        """Drop what is in memory of conversations that have been deleted."""
        self.live.forget(session_ids)
        for session_id in session_ids:
            self._drop(session_id)

    def _drop(self, session_id: str) -> None:
        self.engine.release(session_id)
        self.journal.forget(session_id)

    async def end(self, session_id: str) -> None:
        ended = await run_in_threadpool(self.store.end, session_id)
        self.live.update(self.journal.remember(ended))
        self.remembering.soon(session_id)

    def set_activity(self, session_id: str, activity: Activity) -> Session:
        script = activity.model_dump(mode="json", exclude_defaults=True)
        return self.store.set_activity(session_id, script)

    async def greeting(self, session_id: str, introduces: bool = True) -> Line | None:
        """The persona's, if it `introduces`, and a returning participant's welcome."""
        return await run_in_threadpool(self.remembering.greeting, session_id, introduces)

    def _stop_recording(self, session_id: str) -> None:
        self.journal.stop_recording(session_id)
        log.warning("The person in conversation %s has asked not to be recorded.", session_id)
        self.live.tell(Changed())

    def _forget_memories(self, participant: str, memory_ids: Sequence[str]) -> None:
        for memory_id in memory_ids:
            with suppress(NotFoundError):  # staff were quicker
                self.journal.promptly(partial(self.store.memories.delete, participant, memory_id))
        self.live.tell(Changed())

    def needs_care(self, session_id: str) -> bool:
        """Whether it has just raised an alarm, and so is let back in however full the server is."""
        session = self.journal.remembered(session_id)
        return bool(session and any(turn.safety for turn in session.turns[-CAREFUL_TURNS:]))

    def adopt(self, session: Session, owner: str | None) -> Session:
        """A new conversation, which can raise an alarm even if the database fails before a turn."""
        self.journal.recall(("owner", session.id), lambda: owner)
        return self.journal.remember(session)

    def check_owns(self, caller_name: str | None, session_id: str) -> None:
        """Another's conversation is refused just as one that does not exist."""
        read = partial(self.store.keys.owner_of, session_id)
        if self.journal.recall(("owner", session_id), read) != caller_name:
            raise UnknownSessionError

    def finish(self) -> None:
        """Before the process ends."""
        self.alarms.flush(_LAST_SECONDS)
        self.journal.flush(_LAST_SECONDS / 2)

    def check_condition(self, pseudonym: str, name: str | None) -> None:
        participant = self.store.studies.participant(pseudonym)
        condition = self.store.studies.get(participant.study).condition(
            name or participant.condition
        )
        if condition.affect == "voice" and not self.engine.settings.voice_emotion:
            raise ConflictError(f"{condition.name} needs voice emotion, which is switched off.")

    def check_room(self) -> None:
        """For one more conversation."""
        if len(self._present) >= self.engine.capacity:
            raise BusyError(f"The server is full, with {len(self._present)} conversations")
        if self.engine.clock() - self._scheduler.earliest_waiting > _MOST_LATE_SECONDS:
            raise BusyError("The server cannot keep up with the conversations that it has")

    @contextmanager
    def conversation(self, session_id: str, admitted: bool = False) -> Iterator[None]:
        """A conversation is present while it has a stream open or a turn under way."""
        if not admitted and session_id not in self._present:
            self.check_room()
        self._present[session_id] += 1
        try:
            yield
        finally:
            self._present -= Counter([session_id])
            if session_id not in self._present:
                self.store.let_go(session_id)

    def is_present(self, session_id: str) -> bool:
        return session_id in self._present

    @contextmanager
    def request(self) -> Iterator[None]:
        if self._requests >= self._most_requests:
            raise BusyError(f"{self._requests} requests are already waiting")
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1

    def read_ahead(self, session_id: str) -> None:
        """Nobody waits for this. If it is skipped or fails, the next turn does the reading."""
        if session_id in self._reading or len(self._reading) >= self.engine.capacity:
            return
        lock = self.turn_lock(session_id)
        work = partial(read_ahead, self.engine, session_id)
        job = Job(work, self.engine.clock() + READ_AHEAD_SECONDS)

        async def read() -> None:
            with suppress(Exception):
                async with lock:
                    await self.run(job)
            del self._reading[session_id]

        self._reading[session_id] = job, asyncio.create_task(read())


async def loaded_service(connection: HTTPConnection) -> Service:
    service: Service | None = connection.app.state.service
    if service is None:
        raise HTTPException(503, "The models are still loading.", {"Retry-After": "2"})
    return service


LoadedService = Annotated[Service, Depends(loaded_service)]
