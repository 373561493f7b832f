"""Limits on an open WebSocket, whatever protocol it carries."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.types import Message, Receive, Send

from dialogue_server.api.middleware.callers import NoKeyError
from dialogue_server.api.middleware.rate_limits import Bucket
from dialogue_server.store.database import StorageError

REVOKED, IDLE = 4401, 4408
CHECK_SECONDS = 5.0
# In any ten seconds. A faster client is made to wait, and loses nothing.
_FRAMES, _BYTES, _WINDOW_SECONDS = 10_000, 20_000_000, 10


class LimitedSocket:
    """To the route, a socket that is closed from here looks like a client that has left."""

    def __init__(
        self,
        receive: Receive,
        send: Send,
        idle_seconds: float | None,
        check_key: Callable[[], object] | None,
        subprotocol: str | None = None,
    ) -> None:
        self._receive, self._send, self._subprotocol = receive, send, subprotocol
        self._idle_seconds, self._check_key = idle_seconds, check_key
        self._frames = Bucket(_FRAMES, _WINDOW_SECONDS)
        self._bytes = Bucket(_BYTES, _WINDOW_SECONDS)
        self._active_at = self._checked_at = time.monotonic()
        self._closed = False

    async def send(self, message: Message) -> None:
        if message["type"] == "websocket.accept":
            message = {**message, "subprotocol": self._subprotocol}
        if not self._closed:
            self._active_at = time.monotonic()
            await self._send(message)

    async def receive(self) -> Message:
        while not (farewell := await self._reason_to_close()):
            with suppress(TimeoutError):
                async with asyncio.timeout(min(1.0, self._idle_seconds or 1.0)):
                    message = await self._receive()
                self._active_at = time.monotonic()
                await self._pace(len(message.get("bytes") or message.get("text") or ""))
                return message
        with suppress(OSError, RuntimeError):  # it has gone, or never reads
            async with asyncio.timeout(CHECK_SECONDS):
                closing, self._closed = self._closed, True
                if not closing:
                    await self._send({"type": "websocket.close", **farewell})
        return {"type": "websocket.disconnect", **farewell}

    async def _reason_to_close(self) -> Message | None:
        now = time.monotonic()
        if self._idle_seconds and now > self._active_at + self._idle_seconds:
            return {"code": IDLE, "reason": f"Idle for the limit of {self._idle_seconds:g} s."}
        if self._check_key and now > self._checked_at + CHECK_SECONDS:
            try:
                with suppress(StorageError):  # the turns themselves report that
                    await run_in_threadpool(self._check_key)
            except NoKeyError as error:
                return {"code": REVOKED, "reason": error.detail}
            self._checked_at = time.monotonic()
        return None

    async def _pace(self, size: int) -> None:
        for bucket, tokens in ((self._frames, 1), (self._bytes, min(size, _BYTES))):
            while wait := bucket.take(tokens):
                await asyncio.sleep(wait)
