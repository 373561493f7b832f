"""The WebSocket: carries messages to and from a `Floor`, and runs its jobs."""

import asyncio
import logging
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from dialogue_server.api.problems import FAULT, describe
from dialogue_server.api.service import BusyError, LoadedService, Service
from dialogue_server.conversation.errors import UnknownSessionError
from dialogue_server.conversation.events import Down, Error, Up
from dialogue_server.conversation.floor import Floor
from dialogue_server.settings import LONGEST_SILENCE_MS, SHORTEST_SILENCE_MS

log = logging.getLogger(__name__)
router = APIRouter()

MAX_FRAME_BYTES = 4_000_000  # two minutes of audio
_UNKNOWN_SESSION, _REPLACED, _TRY_LATER = 4404, 4409, 1013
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
    floor = Floor(service.engine, session_id, silence_ms, reports=resume)
    streams: set[_Stream] = socket.app.state.streams
    this = _Stream(service, session_id, socket, floor)
    try:
        with service.conversation(session_id):
            for older in [s for s in streams if resume and s.session_id == session_id]:
                await older.make_way()
            await socket.accept()
            streams.add(this)
            await this.run()
    except BusyError as refusal:
        await socket.accept()
        await this.refuse(refusal.detail, _TRY_LATER)
    finally:
        streams.discard(this)
        if not service.is_present(session_id):
            service.engine.release(session_id)


class _Stream:
    def __init__(self, service: Service, session_id: str, socket: WebSocket, floor: Floor) -> None:
        self._service, self.session_id, self._socket = service, session_id, socket
        self._floor = floor
        self._stirred, self._over = asyncio.Event(), asyncio.Event()
        self._sending = asyncio.Lock()
        self._lock: asyncio.Lock | None = None
        self._connected, self._replaced = True, False

    async def run(self) -> None:
        helpers = []
        try:
            await run_in_threadpool(self._service.engine.records.load, self.session_id, 0)
            helpers = [asyncio.create_task(self._read()), asyncio.create_task(self._tick())]
            await self._work()
        except UnknownSessionError as error:
            await self.refuse(str(error), _UNKNOWN_SESSION)
        finally:
            for helper in helpers:
                helper.cancel()
            self._unlock()
            self._over.set()
        if self._replaced:
            await self.refuse("Another stream has resumed this conversation.", _REPLACED)

    async def make_way(self) -> None:
        self._replaced = True
        self._leave()
        await self._over.wait()

    async def refuse(self, detail: str, code: int) -> None:
        with suppress(RuntimeError, WebSocketDisconnect):
            await self._socket.send_text(Error(detail=detail).model_dump_json())
            await self._socket.close(code)

    async def _work(self) -> None:
        while True:
            self._stirred.clear()
            if job := self._floor.next_job():
                if not self._lock:
                    lock = self._service.turn_lock(self.session_id)
                    await lock.acquire()
                    self._lock = lock
                outcome = asyncio.ensure_future(self._service.run(job))
                await asyncio.wait([outcome])
                await self._send(self._finish(outcome))
            elif not self._connected:
                return
            if not self._floor.engaged:
                self._unlock()
            if not job:
                await self._stirred.wait()

    def _finish(self, outcome: "asyncio.Future[object]") -> list[Down]:
        try:
            return self._floor.finish(outcome.result)
        except UnknownSessionError:
            raise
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
                    events = self._take(message)
                    self._stirred.set()
                    await self._send(events)
        finally:
            self._leave()

    def _take(self, message: Message) -> list[Down]:
        if message.get("bytes") is not None:
            return self._floor.receive(message["bytes"])
        try:
            return self._floor.receive(_UP.validate_json(message["text"]))
        except ValidationError as error:
            return [Error(detail=describe(error))]

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            events = self._floor.tick()
            self._stirred.set()
            await self._send(events)

    def _leave(self) -> None:
        self._connected = False
        self._floor.leave()
        self._stirred.set()

    async def _send(self, events: list[Down]) -> None:
        if not events or not self._connected:
            return
        try:
            async with asyncio.timeout(_SEND_SECONDS), self._sending:
                for event in events:
                    await self._socket.send_text(event.model_dump_json())
        except (RuntimeError, WebSocketDisconnect, TimeoutError):
            self._leave()
