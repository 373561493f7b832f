"""The stream to the server."""

import json
import socket
import sys
import threading

import websocket

from robot_bridge.errors import BridgeError

if sys.version_info[0] >= 3:
    from http.client import HTTPException
    from urllib.request import ProxyHandler, Request, build_opener
else:
    from httplib import HTTPException
    from urllib2 import ProxyHandler, Request, build_opener

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_TIMEOUT_SECONDS = 10
_FAILURES = (EnvironmentError, ValueError, HTTPException, websocket.WebSocketException)
LOST = "Lost the server: start it again, then resume with --session %s"


class Link(object):
    def __init__(self, server, session_id):
        # type: (str, str | None) -> None
        server = server.rstrip("/")
        if server.startswith("ws"):
            server = "http" + server[2:]
        try:
            self.session_id = session_id or _start_session(server)
            url = "ws%s/v1/sessions/%s/stream" % (server[len("http") :], self.session_id)
            self._socket = websocket.create_connection(
                url, _TIMEOUT_SECONDS, enable_multithread=True, http_no_proxy=["*"]
            )
        except _FAILURES as error:
            raise BridgeError(
                "Cannot reach the server at %s (%s): run `empathos serve` and wait until it is "
                "ready, or set --server to http://ADDRESS:PORT." % (server, error)
            )

    def listen(self, on_message, on_lost):
        # type: (Callable[[dict[str, Any]], None], Callable[[], None]) -> None
        def receive():
            # type: () -> None
            while True:
                try:
                    on_message(json.loads(self._socket.recv()))
                except (websocket.WebSocketTimeoutException, socket.timeout):
                    continue  # nobody has spoken
                except _FAILURES:
                    return on_lost()

        thread = threading.Thread(target=receive)
        thread.daemon = True
        thread.start()

    def send(self, message):
        # type: (dict[str, Any]) -> None
        self._send(json.dumps(message), websocket.ABNF.OPCODE_TEXT)

    def send_audio(self, pcm):
        # type: (bytes) -> None
        self._send(pcm, websocket.ABNF.OPCODE_BINARY)

    def _send(self, payload, opcode):
        # type: (str | bytes, int) -> None
        try:
            self._socket.send(payload, opcode)
        except _FAILURES:
            raise BridgeError(LOST % self.session_id)


def _start_session(server):
    # type: (str) -> str
    request = Request(server + "/v1/sessions", b"{}", {"Content-Type": "application/json"})
    # A campus proxy cannot reach a server in the lab.
    answer = build_opener(ProxyHandler({})).open(request, timeout=_TIMEOUT_SECONDS)
    return str(json.loads(answer.read().decode("utf-8"))["id"])
