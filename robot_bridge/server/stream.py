"""One WebSocket to the server."""

import json
import socket
import struct

import websocket

from robot_bridge.loop import clock
from robot_bridge.server.transport import FAILURES, TIMEOUT_SECONDS, pinned_socket

MYPY = False
if MYPY:
    from typing import Any

_PING_SECONDS = 1.5
DEAD_SECONDS = 6  # with no answer, not even to a ping
FULL = 1013


class _Refused(EnvironmentError):
    """The server closed the stream, with a code."""

    def __init__(self, code):
        # type: (int | None) -> None
        EnvironmentError.__init__(self, "it is full" if code == FULL else "it closed the stream")
        self.code = code


class Stream(object):
    """One connection. A failure to send closes it, and its reader reports the loss."""

    def __init__(self, url, key, session_id, certificate=None):
        # type: (str, str | None, str, bytes | None) -> None
        self.session_id = session_id
        header = ["Authorization: Bearer " + key] if key else []
        self._socket = websocket.create_connection(
            url,
            TIMEOUT_SECONDS,
            header=header,
            socket=pinned_socket(url, certificate),
            enable_multithread=True,
            http_no_proxy=["*"],
        )
        self._socket.settimeout(_PING_SECONDS)
        self.last_contact = clock()

    def send(self, message):
        # type: (dict[str, Any] | bytes) -> None
        try:
            if isinstance(message, dict):
                self._socket.send(json.dumps(message))
            else:
                self._socket.send_binary(message)
        except FAILURES:
            self.abort()

    def receive(self):
        # type: () -> dict[str, Any] | None
        """None for the answer to a ping."""
        while clock() < self.last_contact + DEAD_SECONDS:
            try:
                opcode, data = self._socket.recv_data(control_frame=True)
            except (websocket.WebSocketTimeoutException, socket.timeout):
                self._socket.ping()
                continue
            self.last_contact = clock()
            if opcode == websocket.ABNF.OPCODE_CLOSE:
                raise _Refused(struct.unpack("!H", data[:2])[0] if len(data) >= 2 else None)
            is_text = opcode == websocket.ABNF.OPCODE_TEXT
            return dict(json.loads(data.decode("utf-8"))) if is_text else None
        raise EnvironmentError("no answer")

    def abort(self):
        # type: () -> None
        """From any thread."""
        try:
            self._socket.sock.shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]
        except (EnvironmentError, AttributeError):
            pass  # it is closed already

    def close(self):
        # type: () -> None
        self._socket.shutdown()  # type: ignore[no-untyped-call]
