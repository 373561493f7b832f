"""A client for the server's own API.

It needs only `httpx` and `websockets`, and imports nothing of Empathos, so that this one file can
be copied onto a robot.
"""

import json
import os
import ssl
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self, TypedDict, cast

import httpx
from websockets.exceptions import InvalidStatus
from websockets.sync.client import ClientConnection, connect

_RETRIED = (429, 502, 503, 504, 507)
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.25, 10.0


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


class Turn(TypedDict):
    """The fields that a robot acts on. The answer has those of a study too."""

    index: int
    heard: str
    reply: str
    affect: Affect
    causes: list[Cause]
    behaviour: Behaviour
    safety: Literal["crisis", "emergency", "assistance"] | None
    interrupted: bool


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


class TurnDone(TypedDict):
    type: Literal["turn"]
    turn: Turn


class Error(TypedDict):
    type: Literal["error"]
    detail: str


Event = Signal | Heard | Felt | Say | Cue | Express | TurnDone | Error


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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def start(self, robot_name: str, situation: str | None = None) -> str:
        """Begin a conversation, and return its session's id."""
        body = {"robot_name": robot_name, "situation": situation}
        return str(self._request("POST", "v1/sessions", json=body).json()["id"])

    def say(self, session: str, text: str | None = None, audio: bytes | None = None) -> Turn:
        """The person's turn, as text or an audio file's bytes. A retry never takes it twice."""
        body: dict[str, Any] = {"json": {"text": text or ""}}
        if audio is not None:
            body = {"files": {"audio": audio}, "data": {"text": text or ""}}
        once = {"Idempotency-Key": uuid.uuid4().hex}
        answer = self._request("POST", f"v1/sessions/{session}/turns", headers=once, **body)
        return cast(Turn, answer.json())

    def turns(self, session: str) -> list[Turn]:
        return cast(list[Turn], self._request("GET", f"v1/sessions/{session}").json()["turns"])

    def delete(self, session: str) -> None:
        self._request("DELETE", f"v1/sessions/{session}")

    def speech(self, text: str, voice: Voice | None = None) -> bytes:
        """A WAV file, in a behaviour's `voice`."""
        return self._request("POST", "v1/speech", json={"text": text, **(voice or {})}).content

    @contextmanager
    def stream(self, session: str) -> Iterator["Stream"]:
        url = self._http.base_url.join(f"v1/sessions/{session}/stream")
        secure = url.scheme == "https"
        try:
            socket = connect(
                str(url.copy_with(scheme="wss" if secure else "ws")),
                ssl=self._tls if secure else None,
                additional_headers=self._headers,
                proxy=None,
            )
        except InvalidStatus as error:
            raise _refusal(error.response.status_code, bytes(error.response.body)) from error
        except OSError as error:
            raise self._unreachable(error) from error
        with socket:
            yield Stream(socket)

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        for attempt in range(self._retries + 1):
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
            if attempt < self._retries:
                time.sleep(min(wait, _LONGEST_WAIT_SECONDS))
        raise failure

    def _unreachable(self, error: Exception) -> EmpathosError:
        return EmpathosError(f"Cannot reach {self._http.base_url} ({error}): is the server up?")


class Stream:
    """Live audio in, and clauses out. One thread may send while another iterates."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket

    def __iter__(self) -> Iterator[Event]:
        """Raises `websockets.ConnectionClosedError` if the link drops or the server ends it."""
        return map(json.loads, self._socket)

    def send_audio(self, pcm: bytes) -> None:
        """16 kHz mono 16-bit little-endian, with the silence too."""
        self._socket.send(pcm)

    def send_text(self, text: str) -> None:
        self._send(type="text", text=text)

    @contextmanager
    def speaking(self, say: Say) -> Iterator[None]:
        """Say the clause inside this, so that an interrupted reply is recorded as heard."""
        address = {"type": "speaking", "turn": say["turn"], "clause": say["clause"]}
        self._send(**address, state="started")
        yield
        self._send(**address, state="finished")

    def interrupt(self) -> None:
        self._send(type="interrupt")

    def _send(self, **message: object) -> None:
        self._socket.send(json.dumps(message))


def _refusal(status: int, body: bytes) -> EmpathosError:
    try:
        return EmpathosError(json.loads(body)["detail"], status)
    except (ValueError, KeyError, TypeError):  # a proxy's own page
        return EmpathosError(f"The server answered with status {status}.", status)
