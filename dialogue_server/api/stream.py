"""The WebSocket: carries messages to and from a `TurnManager`, and runs its jobs."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from dialogue_server.api.problems import FAULT, describe
from dialogue_server.api.service import BusyError, LoadedService, Service
from dialogue_server.conversation.errors import ConflictError, UnknownSessionError
from dialogue_server.conversation.events import Cue, Down, Error, Proposed, Up
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from dialogue_server.settings import LONGEST_SILENCE_MS, SHORTEST_SILENCE_MS
from dialogue_server.store.database import StorageError
from dialogue_server.store.errors import EndedError

log = logging.getLogger(__name__)
router = APIRouter()
Result = TypeVar("Result")

MAX_FRAME_BYTES = 4_000_000  # two minutes of audio
UNKNOWN_SESSION, _REPLACED, ENDED, TRY_LATER = 4404, 4409, 4410, 1013
_TICK_SECONDS = 0.2
_SEND_SECONDS = 10  # a client that takes nothing for this long has gone
_UP: TypeAdapter[Up] = TypeAdapter(Up)


@router.websocket("/v1/sessions/{session_id}/stream")
async def stream(
    service: LoadedService,
    session_id: str,
    socket: WebSocket,
    silence_ms: Annotated[int | None, Query(ge=SHORTEST_SILENCE_MS, le=LONGEST_SILENCE_MS)] = None,
    resume: bool = False,
) -> None:
    manager = TurnManager(service.engine, session_id, silence_ms, reports=resume)
    await Stream(service, session_id, socket, manager).serve(silence_ms, resume)


class Stream:
    """Speaks our own protocol. A subclass speaks another by what it takes and sends."""

    def __init__(
        self, service: Service, session_id: str, socket: WebSocket, manager: TurnManager
    ) -> None:
        self._service, self.session_id, self._socket = service, session_id, socket
        self.manager = manager
        self._stirred, self._over = asyncio.Event(), asyncio.Event()
        self._sending = asyncio.Lock()
        self._lock: asyncio.Lock | None = None
        self._connected = self._gestures = True
        self._farewell: tuple[str, int] | None = None

    async def serve(self, silence_ms: int | None, resume: bool) -> None:
        service, session_id, socket = self._service, self.session_id, self._socket
        streams: set[Stream] = socket.app.state.streams
        try:
            with service.conversation(session_id, admitted=service.needs_care(session_id)):
                for older in [s for s in streams if resume and s.session_id == session_id]:
                    await older.close("Another stream has resumed this conversation.", _REPLACED)
                await socket.accept(headers=self._headers())
                streams.add(self)
                await self._run(silence_ms)
        except BusyError as refusal:
            await socket.accept()
            await self.refuse(refusal.detail, TRY_LATER)
        finally:
            streams.discard(self)
            if not service.is_present(session_id):
                service.engine.release(session_id)

    async def _run(self, silence_ms: int | None) -> None:
        helpers = []
        try:
            session = await run_in_threadpool(self._hold)
            with self._service.live.streaming(session):
                await self.adopt(session)
                with suppress(StorageError):  # the turns report it, and an alarm needs neither
                    if silence_ms:
                        await self._log_silence(silence_ms)
                    if session.participant:
                        await self.greet()
                helpers = [asyncio.create_task(helper) for helper in self._helpers()]
                await self._work()
        except StorageError as error:
            await self.refuse(str(error), TRY_LATER)
        except EndedError as error:
            await self.refuse(str(error), ENDED)
        except UnknownSessionError as error:
            await self.refuse(str(error), UNKNOWN_SESSION)
        finally:
            for helper in helpers:
                helper.cancel()
            self._unlock()
            self._over.set()
        if self._farewell:
            await self.refuse(*self._farewell)

    async def adopt(self, session: Session) -> None:
        """Follow its mode and condition from now on."""
        self._gestures = session.switches.gestures
        await self.pass_on(self.manager.reconsider())

    async def greet(self) -> None:
        if line := await self._promptly(self._service.store.greeting):
            await self.pass_on(self.manager.announce(line))

    async def pass_on(self, events: list[Down]) -> None:
        """Call it after anything is done to the `manager`, with what that gave."""
        self._stirred.set()
        await self._send(events)

    async def close(self, detail: str, code: int) -> None:
        self._farewell = detail, code
        self._leave()
        await self._over.wait()

    async def refuse(self, detail: str, code: int) -> None:
        with suppress(RuntimeError, WebSocketDisconnect):
            await self._socket.send_text(self._last_words(detail, code))
            await self._socket.close(code)

    def _hold(self) -> Session:
        """A conversation that is known here goes on without the database."""
        journal, hold = self._service.journal, partial(self._service.store.hold, self.session_id)
        if not (known := journal.remembered(self.session_id)):
            return journal.remember(hold())
        try:
            return journal.remember(journal.promptly(hold))
        except StorageError:
            return known

    async def _promptly(self, work: Callable[..., Result], *arguments: object) -> Result:
        promptly = self._service.journal.promptly
        return await run_in_threadpool(promptly, partial(work, self.session_id, *arguments))

    def _headers(self) -> list[tuple[bytes, bytes]]:
        return []

    def _helpers(self) -> list[Coroutine[None, None, None]]:
        return [self._read(), self._tick()]

    def _last_words(self, detail: str, code: int) -> str:
        return Error(detail=detail).model_dump_json()

    async def _log_silence(self, silence_ms: int) -> None:
        """The one setting that a turn's `setup` cannot know."""
        log_action = self._service.store.reviews.log_action
        await self._promptly(log_action, "silence_ms", str(silence_ms))

    async def _work(self) -> None:
        while True:
            self._stirred.clear()
            if job := self.manager.next_job():
                if not self._lock:
                    lock = self._service.turn_lock(self.session_id)
                    await lock.acquire()
                    self._lock = lock
                outcome = asyncio.ensure_future(self._service.run(job))
                await asyncio.wait([outcome])
                await self._send(self._finish(outcome))
            elif not self._connected:
                return
            if not self.manager.engaged:
                self._unlock()
            if not job:
                await self._stirred.wait()

    def _finish(self, outcome: "asyncio.Future[object]") -> list[Down]:
        try:
            return self.manager.finish(outcome.result)
        except UnknownSessionError:
            raise
        except (ConflictError, StorageError) as error:
            return [Error(detail=str(error))]
        except Exception:
            log.exception("A turn failed")
            return [Error(detail=FAULT)]

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    async def _read(self) -> None:
        try:
            while (message := await self._socket.receive())["type"] != "websocket.disconnect":
                if self._connected:
                    await self._take(message)
        finally:
            self._leave()

    async def _take(self, message: Message) -> None:
        if message.get("bytes") is not None:
            self._service.live.hear_audio(self.session_id)
            events = self.manager.receive(message["bytes"])
        else:
            try:
                events = self.manager.receive(_UP.validate_json(message["text"]))
            except ValidationError as error:
                events = [Error(detail=describe(error))]
        await self.pass_on(events)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            await self.pass_on(self.manager.tick())

    def _leave(self) -> None:
        self._connected = False
        self.manager.leave()
        self._stirred.set()

    async def _send(self, events: list[Down]) -> None:
        self._service.live.publish(self.session_id, events)
        withheld = Proposed if self._gestures else Proposed | Cue  # a cue is a nod or a glance
        await self._write([e.model_dump_json() for e in events if not isinstance(e, withheld)])

    async def _write(self, frames: list[str]) -> None:
        if not frames or not self._connected:
            return
        try:
            async with asyncio.timeout(_SEND_SECONDS), self._sending:
                for frame in frames:
                    await self._socket.send_text(frame)
        except (RuntimeError, WebSocketDisconnect, TimeoutError):
            self._leave()
