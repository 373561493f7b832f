"""The WebSocket: carries messages to and from a `Floor`."""

import asyncio
import logging
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from dialogue_server.api.problems import FAULT, describe
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.conversation.errors import UnknownSessionError
from dialogue_server.conversation.events import Down, Error, Up
from dialogue_server.conversation.floor import Floor
from dialogue_server.conversation.head_start import HeadStart

log = logging.getLogger(__name__)
router = APIRouter()

MAX_FRAME_BYTES = 4_000_000  # two minutes of audio
_UNKNOWN_SESSION = 4404
# A head start keeps other turns out of the conversation, so it waits only so long for late audio.
_LATE_AUDIO_SECONDS = 1.0
_UP: TypeAdapter[Up] = TypeAdapter(Up)


@router.websocket("/v1/sessions/{session_id}/stream")
async def stream(service: LoadedService, session_id: str, socket: WebSocket) -> None:
    await socket.accept()
    await _Stream(service, session_id, socket).run()


class _Stream:
    def __init__(self, service: Service, session_id: str, socket: WebSocket) -> None:
        self._service, self._session_id, self._socket = service, session_id, socket
        self._floor = Floor(service.engine, session_id)
        # Bounded: a client that outruns us is slowed by its own socket.
        self._inbox: asyncio.Queue[Message] = asyncio.Queue(64)
        self._connected = True

    async def run(self) -> None:
        reader = asyncio.create_task(self._read())
        try:
            await run_in_threadpool(self._service.engine.records.load, self._session_id, 0)
            self._service.read_ahead(self._session_id)
            while self._connected or self._floor.busy:
                if self._floor.busy or self._floor.head_start:
                    await self._take_turn()
                else:
                    await self._deliver(await self._inbox.get())
        except UnknownSessionError as error:
            await self._send([Error(detail=str(error))])
            with suppress(RuntimeError, WebSocketDisconnect):
                await self._socket.close(_UNKNOWN_SESSION)
        finally:
            reader.cancel()

    async def _read(self) -> None:
        while True:
            message = await self._socket.receive()
            await self._inbox.put(message)
            if message["type"] == "websocket.disconnect":
                return

    async def _take_turn(self) -> None:
        async with self._service.turn_lock(self._session_id):
            if self._floor.head_start:
                await self._follow(self._floor.head_start)
            if not self._floor.busy:
                return
            await self._advance()
            while self._floor.mid_turn:
                await self._advance()
        self._service.read_ahead(self._session_id)

    async def _follow(self, head_start: HeadStart) -> None:
        """Work on a head start, and then hold it, until the person goes on or the turn ends."""
        floor, loop = self._floor, asyncio.get_running_loop()
        silence = self._service.engine.settings.silence_ms / 1000
        deadline = loop.time() + silence + _LATE_AUDIO_SECONDS
        while floor.head_start is head_start and not floor.busy and self._connected:
            if not self._inbox.empty():
                await self._deliver(self._inbox.get_nowait())
            elif not head_start.ready:
                await self._service.run(head_start.advance)
            else:
                try:
                    async with asyncio.timeout_at(deadline):
                        message = await self._inbox.get()
                except TimeoutError:
                    floor.head_start = None
                else:
                    await self._deliver(message)

    async def _advance(self) -> None:
        try:
            await self._send(await self._service.run(self._floor.advance))
        except UnknownSessionError:
            raise
        except Exception:
            log.exception("A turn failed")
            await self._send([Error(detail=FAULT)])
        while not self._inbox.empty():
            await self._deliver(self._inbox.get_nowait())
        if not self._connected:  # what the person said is recorded; a reply nobody heard is not
            self._floor.interrupt()

    async def _deliver(self, message: Message) -> None:
        if message["type"] == "websocket.disconnect":
            self._connected = False
        elif message.get("bytes") is not None:
            await self._send(self._floor.receive(message["bytes"]))
        else:
            try:
                events = self._floor.receive(_UP.validate_json(message["text"]))
            except ValidationError as error:
                events = [Error(detail=describe(error))]
            await self._send(events)

    async def _send(self, events: list[Down]) -> None:
        for event in events:
            # A closed socket is dealt with when its disconnection is read.
            with suppress(RuntimeError, WebSocketDisconnect):
                await self._socket.send_text(event.model_dump_json())
