"""The link to the server: one stream, opened again whenever it closes, and requests beside it."""

import collections
import json
import logging
import threading
import time

from robot_bridge.errors import BridgeError
from robot_bridge.loop import Backoff, clock, in_background
from robot_bridge.server.stream import FULL, Stream
from robot_bridge.server.transport import (
    FAILURES,
    TIMEOUT_SECONDS,
    WrongCertificateError,
    fetch,
    http_url,
)

MYPY = False
if MYPY:
    import argparse
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.outfit import Outfit

log = logging.getLogger(__name__)

_LAST_TURNS = 8  # as many as may wait on a stream
_UNKNOWN_SESSION, _ENDED = 4404, 4410
_PASSING = (None, 429, 502, 503, 504)  # failures that a retry may mend
_UNREACHABLE = (
    "Cannot reach the server at %s (%s): run `empathos serve` and wait until it is ready, or set "
    "--server to http://ADDRESS:PORT."
)
_UNTRUSTED = (
    "The certificate of %s is not trusted (%s): give its file as --certificate. Or set "
    "SSL_CERT_FILE to it, and give --server the name that it was made for."
)
_WRONG_CERTIFICATE = (
    "The server at %s was sent nothing, since %s. If it has a new one, give that, and build any "
    "package again."
)
_OVER = "Session %s has ended: start another, or leave out --session."
_REFUSED = "The server refused the %s of session %s (%s): check whose turns it holds"
NO_KEY = (
    "The server at %s wants a valid robot key: run `empathos keys create NAME` there, and give "
    "what it prints as --key or EMPATHOS_KEY."
)


def refuses_key(error):
    # type: (Exception | None) -> bool
    return getattr(error, "code", None) in (401, 403)


class Link(object):
    """It serves one conversation at a time: anything with a `session_id` and a `profile` to set."""

    def __init__(self, options, outfit, post):
        # type: (argparse.Namespace, Outfit, Callable[..., None]) -> None
        self._server, self._key, self._post = http_url(options.server), options.key, post
        self._certificate, self._waits_for_key = options.certificate, options.wait
        self._outfit = outfit
        self._patient, self._must_resume = options.wait, bool(options.session)
        self._wanted = None  # type: Any
        self._stream = None  # type: Stream | None
        self._errands = collections.deque()  # type: collections.deque[Callable[[], None]]
        self._running_errands = threading.RLock()
        self._has_errands, self._has_conversation = threading.Event(), threading.Event()

    def start(self, bridge):
        # type: (Any) -> None
        """Posts calls to its `on_connected`, `on_message`, `on_lost` and `on_ended`."""
        in_background(self._keep_open, bridge)
        in_background(self._keep_running_errands)

    def open(self, conversation):
        # type: (Any) -> None
        """Close the stream, and open this conversation's, unless it is None."""
        self._wanted, stream = conversation, self._stream
        self._has_conversation.set()
        if stream:
            stream.abort()

    def report(self, conversation, state):
        # type: (Any, str) -> None
        if conversation.session_id:
            self._send("POST", conversation, "presence", lambda: {"state": state})

    def end(self, conversation):
        # type: (Any) -> None
        self._send("POST", conversation, "end", dict)

    def played(self, conversation, index, gestures):
        # type: (Any, int, list[str]) -> None
        self._send("PUT", conversation, "turns/%d/played" % index, lambda: {"gestures": gestures})

    def hand_over(self, conversation, first, target):
        # type: (Any, int, Any) -> None
        def body():
            # type: () -> dict[str, Any]
            return {"from_turn": first, "to": self._session_of(target)}

        self._send("POST", conversation, "handover", body)

    def run_errands(self):
        # type: () -> None
        """In order, and before any stream opens, so that moved turns come before new ones."""
        with self._running_errands:
            while self._errands:
                self._errands[0]()
                self._errands.popleft()

    def close(self):
        # type: () -> None
        try:
            if self._stream:
                self.run_errands()
        except FAILURES as error:
            log.warning("The server was not told everything (%s)", _cause(error))

    def connect(self, conversation):
        # type: (Any) -> tuple[Stream, dict[str, Any]]
        self.run_errands()
        path = self._session_of(conversation)
        history = "%s?last=%d" % (path, _LAST_TURNS)
        session = self._fetch(history)  # tells an unknown session from a server that is loading
        conversation.profile = profile = self._outfit.profile_for(session)
        unequipped = self._must_resume or session["profile"] != profile["name"]
        if unequipped and not session["ended_at"]:
            self._fetch(path, "PATCH", self._outfit.equipment(profile))
        silence_ms = self._outfit.silence_ms(profile)
        query = "?resume=true" + ("&silence_ms=%d" % silence_ms if silence_ms else "")
        url = "ws%s/v1/sessions/%s/stream%s" % (self._server[len("http") :], path, query)
        stream = Stream(url, self._key, path, self._certificate)
        try:
            return stream, self._fetch(history)  # by now the last stream has stored all it will
        except FAILURES:
            stream.close()
            raise

    def _fetch(self, path, method=None, body=None):
        # type: (str, str | None, dict[str, Any] | None) -> Any
        url = ("%s/v1/sessions/%s" % (self._server, path)).rstrip("/")
        content = None if body is None else json.dumps(body).encode("ascii")
        return fetch(url, self._key, content, method, self._certificate)

    def _session_of(self, conversation):
        # type: (Any) -> str
        with self._running_errands:
            if not conversation.session_id:
                equipment = self._outfit.equipment(self._outfit.profile)
                conversation.session_id = str(self._fetch("", "POST", equipment)["id"])
            return str(conversation.session_id)

    def _send(self, method, conversation, route, body):
        # type: (str, Any, str, Callable[[], dict[str, Any]]) -> None
        def errand():
            # type: () -> None
            try:
                self._fetch("%s/%s" % (self._session_of(conversation), route), method, body())
            except FAILURES as error:
                if getattr(error, "code", None) in _PASSING:
                    raise
                level = logging.WARNING if route == "handover" else logging.DEBUG
                log.log(level, _REFUSED, route, conversation.session_id, error)

        self._errands.append(errand)
        self._has_errands.set()

    def _keep_running_errands(self):
        # type: () -> None
        """Without a stream, they wait for the next one to open."""
        while True:
            self._has_errands.wait()
            self._has_errands.clear()
            try:
                if self._stream:
                    self.run_errands()
            except FAILURES as error:
                time.sleep(max(getattr(error, "retry_after", 0), 1))
                self._has_errands.set()

    def _keep_open(self, bridge):
        # type: (Any) -> None
        backoff, complaint, ended = Backoff(), None, None
        while True:
            self._has_conversation.clear()
            conversation, began = self._wanted, clock()
            if conversation is None or conversation is ended:
                self._has_conversation.wait()
                continue
            try:
                self._converse(bridge, conversation)
            except FAILURES as error:
                was_open, self._stream = self._stream, None
                if getattr(error, "code", None) == _ENDED:
                    ended = conversation
                    self._post(bridge.on_ended, conversation)
                if conversation is ended or (was_open and self._has_conversation.is_set()):
                    continue
                if was_open and getattr(error, "code", None) != FULL:
                    complaint = None
                    if clock() > began + TIMEOUT_SECONDS:
                        backoff.reset()
                fatal = self._judge(error, conversation)
                if fatal:
                    return self._post(_fail, fatal)
                if complaint is None or refuses_key(error) != refuses_key(complaint):
                    complaint = error
                    log.warning("No link to the server (%s); trying again", _cause(error))
                time.sleep(max(backoff.next_wait(), getattr(error, "retry_after", 0)))

    def _converse(self, bridge, conversation):
        # type: (Any, Any) -> None
        stream, session = self.connect(conversation)
        try:
            if self._must_resume and session.get("ended_at"):
                self._post(_fail, _OVER % conversation.session_id)
            self._stream, self._patient, self._must_resume = stream, True, False
            self._has_errands.set()
            if self._has_conversation.is_set():  # another is wanted by now
                stream.abort()
            self._post(bridge.on_connected, conversation, stream, session)
            while True:
                message = stream.receive()
                if message:
                    self._post(bridge.on_message, stream, message)
        finally:
            self._post(bridge.on_lost, stream)
            stream.close()

    def _judge(self, error, conversation):
        # type: (Exception, Any) -> str | None
        """Why to give up, if so."""
        status = getattr(error, "code", None)
        if status in (404, _UNKNOWN_SESSION) and conversation.session_id:
            if self._must_resume:
                whose = " for this key" if self._key else ""
                return "The server has no session %s%s: leave out --session." % (
                    conversation.session_id,
                    whose,
                )
            log.warning("The server no longer has this conversation")
            conversation.session_id = None
        elif refuses_key(error):
            return None if self._waits_for_key else NO_KEY % self._server
        elif not self._patient and status not in (429, 503):  # busy or loading, which passes
            return unreachable(self._server, error)
        return None


def unreachable(server, error):
    # type: (str, Exception) -> str
    cause = _cause(error)
    if isinstance(error, WrongCertificateError):
        return _WRONG_CERTIFICATE % (server, cause)
    return (_UNTRUSTED if "CERTIFICATE_VERIFY_FAILED" in cause else _UNREACHABLE) % (server, cause)


def _cause(error):
    # type: (Exception) -> str
    if getattr(error, "code", None) == 503:
        return "it is loading, or full"
    if refuses_key(error):
        return "it wants a valid robot key, as --key"
    return " ".join(str(getattr(error, "reason", None) or error).split())


def _fail(message):
    # type: (str) -> None
    raise BridgeError(message)
