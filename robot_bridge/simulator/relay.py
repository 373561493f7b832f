"""Makes audio leave the simulator as binary, as it leaves a robot.

libqi's Python binding can only tag bytes as a string, so a relay rewrites the tag on the wire.
"""

import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress

from robot_bridge.simulator.room import BUFFER

_HEADER_BYTES, _SIZE_OFFSET = 28, 8
_PCM_SIZES = [struct.pack("<I", 2 * samples) for samples in (BUFFER, 12 * BUFFER)]


def relay(listener: socket.socket, naoqi_port: int) -> None:
    while True:
        client, _ = listener.accept()
        naoqi = socket.create_connection(("127.0.0.1", naoqi_port))
        for source, sink, rewrite in ((client, naoqi, bytes), (naoqi, client, _as_binary)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_pump, args=(source, sink, rewrite), daemon=True).start()


def _pump(source: socket.socket, sink: socket.socket, rewrite: Callable[[bytes], bytes]) -> None:
    with suppress(OSError), source.makefile("rb") as frames:
        while len(header := frames.read(_HEADER_BYTES)) == _HEADER_BYTES:
            (size,) = struct.unpack_from("<I", header, _SIZE_OFFSET)
            sink.sendall(header + rewrite(frames.read(size)))
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def _as_binary(payload: bytes) -> bytes:
    for size in _PCM_SIZES:
        payload = payload.replace(b"\1\0\0\0s" + size, b"\1\0\0\0r" + size, 1)
    return payload
