"""A client for the server's own API.

It needs only Python 3.10, `httpx` and `websockets` 15, and imports nothing of Empathos, so that
this one file can be copied onto a robot.
"""

import json
import os
import ssl
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, Literal, TypedDict, cast
from urllib.parse import quote

import httpx
from websockets.version import version as _websockets_version

if int(_websockets_version.partition(".")[0]) < 15:  # Ubuntu 22.04 has 9
    raise ImportError(f'websockets {_websockets_version} is too old: pip install "websockets>=15"')

from websockets.exceptions import (
    ConnectionClosed,
    ConnectionClosedOK,
    InvalidHandshake,
    InvalidStatus,
)
from websockets.sync.client import ClientConnection, connect

_RETRIED = (429, 502, 503, 504, 507)
_RESUMED = (1001, 1006, 1011, 1012, 1013)  # close codes, of which 1006 is a dropped link
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.25, 10.0

Json = Mapping[str, Any]
Safety = Literal["crisis", "emergency", "assistance"]


class Estimate(TypedDict):
    emotion: str
    confidence: float
    valence: float
    arousal: float
    emotions: dict[str, float]


class Affect(TypedDict):
    text: Estimate | None
    voice: Estimate | None
    fused: Estimate | None
    mismatch: bool


class Cause(TypedDict):
    text: str
    turn: int
    score: float
    path: list[str]


class Voice(TypedDict):
    rate: float
    pitch: float
    volume: float


class Behaviour(TypedDict):
    expression: Literal["attentive", "joyful", "warm", "gentle", "calm", "reassuring"]
    intensity: float
    gesture: Literal["explain", "celebrate", "nod", "comfort", "soothe"] | None
    colour: str
    voice: Voice


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str  # a JSON object


class Appraisal(TypedDict):
    heard: str
    affect: Affect
    safety: Safety | None
    behaviour: Behaviour | None
    language: str | None
    misheard: str | None


class Memory(TypedDict):
    id: str
    text: str


class Turn(TypedDict):
    """The fields that a robot acts on. The answer has those of a study too."""

    index: int
    heard: str
    reply: str
    affect: Affect
    causes: list[Cause]
    behaviour: Behaviour
    safety: Safety | None
    interrupted: bool
    language: str | None
    tool_calls: list[ToolCall]
    farewell: Literal["asked", "time"] | None


class Signal(TypedDict):
    type: Literal["speech_started", "stop", "hold", "resume"]


class Heard(TypedDict):
    type: Literal["heard"]
    text: str


class Felt(TypedDict):
    type: Literal["affect"]
    affect: Affect


class Say(TypedDict):
    type: Literal["say"]
    turn: int
    clause: int
    text: str
    behaviour: Behaviour


class Cue(TypedDict):
    type: Literal["cue"]
    cue: Literal["nod", "thinking"]


class Express(TypedDict):
    type: Literal["express"]
    behaviour: Behaviour


class ToolCalls(TypedDict):
    type: Literal["tool_calls"]
    turn: int
    calls: list[ToolCall]


class Role(TypedDict):
    type: Literal["role"]
    introduction: str | None
    profile: str | None


class TurnDone(TypedDict):
    type: Literal["turn"]
    turn: Turn


class Error(TypedDict):
    type: Literal["error"]
    detail: str


Event = Signal | Heard | Felt | Say | Cue | Express | ToolCalls | Role | TurnDone | Error


class EmpathosError(Exception):
    """The server refused, or with a `status` of None could not be reached."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status = status


class Client:
    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        retries: int = 5,
        timeout: float = 60.0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """The `key` is EMPATHOS_KEY unless given. `tls` is for a lab's own authority."""
        key = (key or os.environ.get("EMPATHOS_KEY", "")).strip()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._retries, self._tls = retries, tls or ssl.create_default_context()
        self._http = httpx.Client(
            base_url=url, headers=self._headers, timeout=timeout, verify=self._tls, trust_env=False
        )

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def start(self, robot_name: str, situation: str | None = None, **options: Any) -> str:
        """Begin a conversation, and return its session's id.

        The `options` are those of POST /v1/sessions, such as `persona`, `tools` and `mode`.
        """
        body = {"robot_name": robot_name, "situation": situation, **options}
        return str(self._request("POST", "v1/sessions", json=body).json()["id"])

    def say(self, session: str, text: str | None = None, audio: bytes | None = None) -> Turn:
        """The person's turn, as text or an audio file's bytes."""
        return self._take_turn(f"v1/sessions/{session}/turns", **_utterance(text, audio))

    def answer_calls(self, session: str, results: Mapping[str, str | None]) -> Turn:
        """Each call's id with its result, or with None if the tool failed."""
        return self._take_turn(f"v1/sessions/{session}/tool-results", json=_results(results))

    def activity(self, session: str, activity: str | Json | None = None) -> Turn:
        """Begin one, by its name or its script. With neither, go on after its pause."""
        body = {"name": activity} if isinstance(activity, str) else dict(activity or {})
        return self._take_turn(f"v1/sessions/{session}/activity", json=body)

    def put_reply(self, session: str, index: int, text: str) -> Turn:
        """What your own robot said to that turn, in a session of the mode `caller`."""
        path = f"v1/sessions/{session}/turns/{index}/reply"
        return cast(Turn, self._request("PUT", path, json={"text": text}).json())

    def appraise(self, text: str | None = None, audio: bytes | None = None) -> Appraisal:
        """One utterance, outside any conversation. Nothing is kept, and no alarm is raised."""
        return cast(Appraisal, self._request("POST", "v1/affect", **_utterance(text, audio)).json())

    def turns(self, session: str, last: int | None = None) -> list[Turn]:
        query = {} if last is None else {"last": last}
        answer = self._request("GET", f"v1/sessions/{session}", params=query)
        return cast(list[Turn], answer.json()["turns"])

    def end(self, session: str) -> None:
        self._request("POST", f"v1/sessions/{session}/end")

    def delete(self, session: str) -> None:
        self._request("DELETE", f"v1/sessions/{session}")

    def speech(self, text: str, voice: Voice | None = None) -> bytes:
        """A WAV file, in a behaviour's `voice`."""
        return self._request("POST", "v1/speech", json={"text": text, **(voice or {})}).content

    def memories(self, participant: str) -> list[Memory]:
        """This and the next two need an operator's key, and the participant's consent."""
        return cast(list[Memory], self._request("GET", _memories(participant)).json())

    def remember(self, participant: str, text: str, memory: str | None = None) -> Memory:
        """Add one, or rewrite the `memory` of that id."""
        method, retries = ("PUT", None) if memory else ("POST", 0)  # a retry could add it twice
        path = _memories(participant) + (f"/{quote(memory, safe='')}" if memory else "")
        answer = self._request(method, path, retries, json={"text": text})
        return cast(Memory, answer.json())

    def forget(self, participant: str, memory: str) -> None:
        self._request("DELETE", f"{_memories(participant)}/{quote(memory, safe='')}")

    @contextmanager
    def stream(self, session: str, silence_ms: int | None = None) -> Iterator["Stream"]:
        def open_socket(resume: bool) -> ClientConnection:
            query = {"resume": resume, "silence_ms": silence_ms}
            return self._connect(f"v1/sessions/{session}/stream", query)

        stream = Stream(open_socket, lambda last: self.turns(session, last), self._retries)
        with closing(stream):
            yield stream

    def _connect(self, path: str, query: Json) -> ClientConnection:
        url = self._http.base_url.join(path)
        secure, given = url.scheme == "https", {name: v for name, v in query.items() if v}
        try:
            return connect(
                str(url.copy_with(scheme="wss" if secure else "ws", params=given)),
                ssl=self._tls if secure else None,
                additional_headers=self._headers,
                proxy=None,
            ).__enter__()  # its `Stream` closes it
        except InvalidStatus as error:
            raise _refusal(error.response.status_code, bytes(error.response.body)) from error
        except (OSError, EOFError, InvalidHandshake, ConnectionClosed) as error:
            raise self._unreachable(error) from error

    def _take_turn(self, path: str, **body: Any) -> Turn:
        """A retry never takes it twice."""
        once = {"Idempotency-Key": uuid.uuid4().hex}
        return cast(Turn, self._request("POST", path, headers=once, **body).json())

    def _request(
        self, method: str, path: str, retries: int | None = None, **options: Any
    ) -> httpx.Response:
        retries = self._retries if retries is None else retries
        for attempt in range(retries + 1):
            wait = _FIRST_WAIT_SECONDS * 2**attempt
            try:
                answer = self._http.request(method, path, **options)
            except httpx.TransportError as error:
                failure = self._unreachable(error)
            else:
                if answer.is_success:
                    return answer
                failure = _refusal(answer.status_code, answer.content)
                if answer.status_code not in _RETRIED:
                    break
                asked = answer.headers.get("Retry-After", "")
                wait = int(asked) if asked.isdecimal() else wait
            if attempt < retries:
                time.sleep(min(wait, _LONGEST_WAIT_SECONDS))
        raise failure

    def _unreachable(self, error: Exception) -> EmpathosError:
        return EmpathosError(f"Cannot reach {self._http.base_url} ({error}): is the server up?")


class Stream:
    """Live audio in, and clauses out. One thread may send while another iterates.

    If the link drops or the server restarts, iterating gives a `stop` and resumes the conversation.
    """

    def __init__(
        self,
        open_socket: Callable[[bool], ClientConnection],
        last_turns: Callable[[int], list[Turn]],
        retries: int,
    ) -> None:
        self._open, self._last_turns, self._retries = open_socket, last_turns, retries
        self._socket, self._lock = open_socket(False), threading.Lock()
        self._unanswered = deque[str]()  # texts
        self._unsent: list[Json] = []  # tools' results
        self._missed = deque[Event]()
        self._latest = self._failures = 0  # the index of a turn; since the link was last good
        self._has_resumed = self._reports = self._is_over = False
        self._opened_at = time.monotonic()

    def __iter__(self) -> Iterator[Event]:
        """Raises `websockets.ConnectionClosedError` if the server ends it, or does not return."""
        while True:
            try:
                event = self._missed.popleft() if self._missed else json.loads(self._socket.recv())
            except ConnectionClosed as closed:
                code = closed.rcvd.code if closed.rcvd else 1006
                if code in _RESUMED and not self._is_over:
                    yield {"type": "stop"}
                    if self._resume():
                        continue
                self._is_over = True
                if isinstance(closed, ConnectionClosedOK):
                    return
                raise
            self._note(event)
            yield event

    def close(self) -> None:
        self._is_over = True
        self._socket.close()

    def send_audio(self, pcm: bytes) -> None:
        """16 kHz mono 16-bit little-endian, with the silence too. In an outage it is dropped."""
        self._send(pcm)

    def send_text(self, text: str) -> None:
        with self._lock:
            self._unanswered.append(text.strip())
            self._send({"type": "text", "text": text})

    def answer_calls(self, results: Mapping[str, str | None]) -> None:
        """Each call's id with its result, or with None if the tool failed."""
        with self._lock:
            if not self._send(message := {"type": "tool_results", **_results(results)}):
                self._unsent.append(message)

    @contextmanager
    def speaking(self, say: Say) -> Iterator[None]:
        """Say the clause inside this, so that an interrupted reply is recorded as heard."""
        self._reports = True
        self._report(say, "started")
        yield
        self._report(say, "finished")

    def interrupt(self) -> None:
        self._send({"type": "interrupt"})

    def _note(self, event: Event) -> None:
        if event["type"] != "error":
            self._failures = 0
        # A resumed stream must report, or the server takes its replies for unspoken.
        if event["type"] == "say" and self._has_resumed and not self._reports:
            self._report(event, "finished")
        if event["type"] == "turn":
            self._latest = max(self._latest, event["turn"]["index"])
            with self._lock, suppress(ValueError):
                self._unanswered.remove(event["turn"]["heard"])

    def _resume(self) -> bool:
        if time.monotonic() > self._opened_at + _LONGEST_WAIT_SECONDS:
            self._failures = 0
        while self._failures < self._retries and not self._is_over:
            time.sleep(min(_FIRST_WAIT_SECONDS * 2**self._failures, _LONGEST_WAIT_SECONDS))
            self._failures += 1
            try:
                socket = self._open(True)
            except EmpathosError as error:
                if error.status not in (None, *_RETRIED):
                    return False
            else:
                self._catch_up(socket)
                return True
        return False

    def _catch_up(self, socket: ClientConnection) -> None:
        """A text that was answered unheard gives its `turn`, and any other is sent again."""
        with self._lock:
            self._socket, self._has_resumed, self._opened_at = socket, True, time.monotonic()
            stored: list[Turn] = []
            with suppress(EmpathosError):
                stored = self._last_turns(len(self._unanswered)) if self._unanswered else []
            answered = {t["heard"]: t for t in stored if t["reply"] and t["index"] > self._latest}
            for text in self._unanswered:
                if turn := answered.pop(text, None):
                    self._missed.append({"type": "turn", "turn": turn})
                else:
                    self._send({"type": "text", "text": text})
            self._unsent = [message for message in self._unsent if not self._send(message)]
        if self._is_over:  # by another thread, meanwhile
            socket.close()

    def _report(self, say: Say, state: str) -> None:
        self._send(
            {"type": "speaking", "turn": say["turn"], "clause": say["clause"], "state": state}
        )

    def _send(self, message: bytes | Json) -> bool:
        try:
            self._socket.send(message if isinstance(message, bytes) else json.dumps(message))
        except ConnectionClosed:
            if self._is_over:
                raise
            return False
        return True


def _utterance(text: str | None, audio: bytes | None) -> dict[str, Any]:
    if audio is None:
        return {"json": {"text": text or ""}}
    return {"files": {"audio": audio}, "data": {"text": text or ""}}


def _results(results: Mapping[str, str | None]) -> dict[str, Any]:
    return {"results": [{"id": call, "content": content} for call, content in results.items()]}


def _memories(participant: str) -> str:
    return f"v1/participants/{quote(participant, safe='')}/memories"


def _refusal(status: int, body: bytes) -> EmpathosError:
    try:
        return EmpathosError(json.loads(body)["detail"], status)
    except (ValueError, KeyError, TypeError):  # a proxy's own page
        return EmpathosError(f"The server answered with status {status}.", status)
