"""The stream to the server, opened again whenever it closes."""

import json
import logging
import socket
import struct
import sys
import time

import websocket

from robot_bridge.errors import BridgeError
from robot_bridge.loop import Backoff, clock, in_background

if sys.version_info[0] >= 3:
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import ProxyHandler, Request, build_opener
else:
    from httplib import HTTPException
    from urllib2 import HTTPError, ProxyHandler, Request, build_opener

MYPY = False
if MYPY:
    import argparse
    from collections.abc import Callable
    from typing import Any

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5
_PING_SECONDS = 1.5
DEAD_SECONDS = 6  # with no answer, not even to a ping
_LAST_TURNS = 8  # as many as may wait on a stream
_UNKNOWN_SESSION, _ENDED, _FULL = 4404, 4410, 1013
FAILURES = (EnvironmentError, ValueError, HTTPException, websocket.WebSocketException)
_UNREACHABLE = (
    "Cannot reach the server at %s (%s): run `empathos serve` and wait until it is ready, or set "
    "--server to http://ADDRESS:PORT."
)
_UNTRUSTED = (
    "The certificate of %s is not trusted (%s): set SSL_CERT_FILE to its file, and give --server "
    "the name that it was made for."
)
NO_KEY = (
    "The server at %s wants a valid robot key: run `empathos keys create NAME` there, and give "
    "what it prints as --key or EMPATHOS_KEY."
)


def http_url(server):
    # type: (str) -> str
    server = server.rstrip("/")
    return "http" + server[2:] if server.startswith("ws") else server


def refuses_key(error):
    # type: (Exception | None) -> bool
    return getattr(error, "code", None) in (401, 403)


def fetch(url, key, body=None):
    # type: (str, str | None, bytes | None) -> Any
    request = Request(url, body, {"Content-Type": "application/json"})
    if key:
        request.add_unredirected_header("Authorization", "Bearer " + key)
    # A campus proxy cannot reach a server in the lab.
    answer = build_opener(ProxyHandler({})).open(request, timeout=_TIMEOUT_SECONDS)
    try:
        return json.loads(answer.read().decode("utf-8"))
    finally:
        answer.close()


class _Refused(EnvironmentError):
    """The server closed the stream, with a code."""

    def __init__(self, code):
        # type: (int | None) -> None
        EnvironmentError.__init__(self, "it is full" if code == _FULL else "it closed the stream")
        self.code = code


class Stream(object):
    """One connection. A failure to send closes it, and its reader reports the loss."""

    def __init__(self, url, key, session_id):
        # type: (str, str | None, str) -> None
        self.session_id = session_id
        header = ["Authorization: Bearer " + key] if key else []
        self._socket = websocket.create_connection(
            url, _TIMEOUT_SECONDS, header=header, enable_multithread=True, http_no_proxy=["*"]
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


class Link(object):
    def __init__(self, options, silence_ms, post):
        # type: (argparse.Namespace, int | None, Callable[..., None]) -> None
        self._server, self._key, self._post = http_url(options.server), options.key, post
        self._waits_for_key = options.wait
        self._query = "?resume=true" + ("&silence_ms=%d" % silence_ms if silence_ms else "")
        self._session_id = options.session  # type: str | None
        self._patient, self._must_resume = options.wait, bool(options.session)
        self._start_over = False
        self._stream = None  # type: Stream | None

    def start(self, bridge):
        # type: (Any) -> None
        """Posts calls to its `on_connected`, `on_message`, `on_lost` and `on_ended`."""
        in_background(self._keep_open, bridge)

    def start_over(self):
        # type: () -> None
        """Close this conversation, and open a new one."""
        self._start_over = True
        if self._stream:
            self._stream.abort()

    def _keep_open(self, bridge):
        # type: (Any) -> None
        backoff, complaint = Backoff(), None
        while True:
            began = clock()
            try:
                self._converse(bridge)
            except FAILURES as error:
                if getattr(error, "code", None) == _ENDED:
                    self._start_over = True
                    self._post(bridge.on_ended)
                if self._start_over and self._stream:
                    self._stream = None
                    continue
                if self._stream and getattr(error, "code", None) != _FULL:
                    complaint = None
                    if clock() > began + _TIMEOUT_SECONDS:
                        backoff.reset()
                self._stream = None
                fatal = self._judge(error)
                if fatal:
                    return self._post(_fail, fatal)
                if complaint is None or refuses_key(error) != refuses_key(complaint):
                    complaint = error
                    log.warning("No link to the server (%s); trying again", _cause(error))
                time.sleep(max(backoff.next_wait(), _retry_after(error)))

    def _converse(self, bridge):
        # type: (Any) -> None
        if self._start_over:
            self._start_over, self._session_id = False, None
        sessions, key = self._server + "/v1/sessions", self._key
        session_id = self._session_id = self._session_id or str(fetch(sessions, key, b"{}")["id"])
        history = "%s/%s?last=%d" % (sessions, session_id, _LAST_TURNS)
        fetch(history, key)  # tells an unknown session from a server that is loading
        url = "ws%s/%s/stream%s" % (sessions[len("http") :], session_id, self._query)
        stream = Stream(url, key, session_id)
        try:
            turns = fetch(history, key)["turns"]  # by now the last stream has stored all it will
            self._stream, self._patient, self._must_resume = stream, True, False
            if self._start_over:
                stream.abort()
            self._post(bridge.on_connected, stream, turns)
            while True:
                message = stream.receive()
                if message:
                    self._post(bridge.on_message, stream, message)
        finally:
            self._post(bridge.on_lost, stream)
            stream.close()

    def _judge(self, error):
        # type: (Exception) -> str | None
        """Why to give up, if so."""
        status = getattr(error, "code", None)
        if status in (404, _UNKNOWN_SESSION) and self._session_id:
            if self._must_resume:
                whose = " for this key" if self._key else ""
                return "The server has no session %s%s: leave out --session." % (
                    self._session_id,
                    whose,
                )
            log.warning("The server no longer has this conversation")
            self._session_id = None
        elif refuses_key(error):
            return None if self._waits_for_key else NO_KEY % self._server
        elif not self._patient and status not in (429, 503):  # busy or loading, which passes
            return unreachable(self._server, error)
        return None


def unreachable(server, error):
    # type: (str, Exception) -> str
    cause = _cause(error)
    return (_UNTRUSTED if "CERTIFICATE_VERIFY_FAILED" in cause else _UNREACHABLE) % (server, cause)


def _cause(error):
    # type: (Exception) -> str
    if getattr(error, "code", None) == 503:
        return "it is loading, or full"
    if refuses_key(error):
        return "it wants a valid robot key, as --key"
    return " ".join(str(getattr(error, "reason", None) or error).split())


def _retry_after(error):
    # type: (Exception) -> float
    seconds = error.info().get("Retry-After", "") if isinstance(error, HTTPError) else ""
    return min(float(seconds), 60) if seconds.isdigit() else 0


def _fail(message):
    # type: (str) -> None
    raise BridgeError(message)
