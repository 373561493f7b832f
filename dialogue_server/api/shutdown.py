"""Stopping without cutting anyone short."""

import asyncio
import logging
import socket
import time
from contextlib import suppress

import uvicorn

from dialogue_server.api.stream import Stream

log = logging.getLogger(__name__)

_RESTARTING = 1012
_POLL_SECONDS = 0.05


class DrainingServer(uvicorn.Server):
    """Uvicorn waits for HTTP requests, but would close every WebSocket at once."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        state = self.config.app.state  # type: ignore[union-attr]
        state.draining = True
        log.info("Shutting down, once the turns under way are over")
        deadline = time.monotonic() + (self.config.timeout_graceful_shutdown or 0)
        with suppress(TimeoutError):
            async with asyncio.timeout(deadline - time.monotonic()):
                await self._close_streams(state.streams)
        # A second at least, for streams that are cut to store what was said.
        self.config.timeout_graceful_shutdown = max(1, round(deadline - time.monotonic()))
        await super().shutdown(sockets)
        if state.service:
            await asyncio.to_thread(state.service.finish)

    async def _close_streams(self, streams: set[Stream]) -> None:
        closing: dict[Stream, asyncio.Task[None]] = {}
        while streams and not self.force_exit:
            for stream in streams - closing.keys():
                if stream.manager.at_rest:
                    farewell = stream.close("The server is shutting down.", _RESTARTING)
                    closing[stream] = asyncio.create_task(farewell)
            await asyncio.sleep(_POLL_SECONDS)
