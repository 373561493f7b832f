"""A stretch of network that can fail, between the bridge and the robot or the server."""

import asyncio
import socket
import ssl
import struct
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

_HEADER_BYTES, _SIZE_OFFSET = 28, 8
# The far end of a frozen link notices only well after the network is back.
_HALF_OPEN_SECONDS = 10

Read = Callable[[asyncio.StreamReader], Awaitable[bytes]]


async def _as_it_comes(source: asyncio.StreamReader) -> bytes:
    return await source.read(65536)


def audio_as_binary(sizes: set[int]) -> Read:
    """libqi's Python binding can only tag bytes as a string, where a robot tags them as binary."""

    async def read(source: asyncio.StreamReader) -> bytes:
        header = await source.readexactly(_HEADER_BYTES)
        payload = await source.readexactly(struct.unpack_from("<I", header, _SIZE_OFFSET)[0])
        for size in [struct.pack("<I", size) for size in list(sizes)]:
            payload = payload.replace(b"\1\0\0\0s" + size, b"\1\0\0\0r" + size, 1)
        return header + payload

    return read


@dataclass(eq=False)
class _Connection:
    ends: list[asyncio.StreamWriter] = field(default_factory=list)
    frozen: bool = False

    def abort(self) -> None:
        for end in self.ends:
            end.transport.abort()


class Relay:
    def __init__(
        self,
        target: tuple[str, int],
        port: int = 0,
        read_target: Read = _as_it_comes,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._target, self._read_target, self._tls = target, read_target, tls
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port: int = self._listener.getsockname()[1]
        self._connections: set[_Connection] = set()
        self._down_until, self._freezing = 0.0, False
        self._loop, self._closed = asyncio.new_event_loop(), asyncio.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def drop(self, seconds: float) -> None:
        """Reset every connection, and each new one for that long."""
        self._loop.call_soon_threadsafe(self._fail, seconds, False)

    def freeze(self, seconds: float) -> None:
        """Swallow everything without a word, as Wi-Fi does."""
        self._loop.call_soon_threadsafe(self._fail, seconds, True)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closed.set)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        server = await asyncio.start_server(self._join, sock=self._listener, ssl=self._tls)
        await self._closed.wait()
        server.close()
        self._fail(0, False)
        await asyncio.sleep(0.1)  # for the pumps to see it

    def _fail(self, seconds: float, freezing: bool) -> None:
        self._down_until, self._freezing = time.monotonic() + seconds, freezing
        for connection in list(self._connections):
            connection.frozen = freezing
            if freezing:
                self._loop.call_later(seconds + _HALF_OPEN_SECONDS, connection.abort)
            else:
                connection.abort()

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = _Connection([writer])
        self._connections.add(connection)
        with suppress(OSError, asyncio.CancelledError):
            if time.monotonic() >= self._down_until:
                far_reader, far_writer = await asyncio.open_connection(*self._target)
                connection.ends.append(far_writer)
                # asyncio leaves Nagle's delay on for a listener that it did not make.
                near = writer.get_extra_info("socket")
                near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await asyncio.gather(
                    _pump(connection, reader, far_writer, _as_it_comes),
                    _pump(connection, far_reader, writer, self._read_target),
                )
            elif self._freezing:
                await asyncio.sleep(self._down_until - time.monotonic())
        connection.abort()
        self._connections.discard(connection)


async def _pump(
    connection: _Connection, source: asyncio.StreamReader, sink: asyncio.StreamWriter, read: Read
) -> None:
    with suppress(OSError, asyncio.IncompleteReadError):
        while data := await read(source):
            if not connection.frozen:
                sink.write(data)
                await sink.drain()
    if not connection.frozen:
        sink.close()
