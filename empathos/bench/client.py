"""A robot's side of a stream: a microphone that never stops, and a voice that takes its time."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from time import monotonic
from typing import Any

import httpx
import numpy as np
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from audio_affect.sound import RATE, to_pcm
from empathos.bench.exchange import CHARACTERS_A_SECOND, Event, Exchange, Outcome
from empathos.bench.recordings import Recording
from empathos.bench.sounds import room_noise
from model_kit.errors import SetupError

FRAME = RATE // 50
GAP_SECONDS = 1.0  # before each turn
PATIENCE_SECONDS = 20.0  # with no news for this long, a turn is unanswered
_POLL_SECONDS = 0.1
_TRY_AGAIN_LATER = 1013


class RefusedError(Exception):
    """The server is at its limit of conversations."""


@dataclass(frozen=True)
class Manner:
    speaks: bool = False  # says each clause aloud, and reports it
    linger_seconds: float = 0.0  # the least wait after a last sound, for a second reply
    session: Mapping[str, Any] | None = None  # what our server's conversations are opened with


def _frames(samples: np.ndarray) -> list[bytes]:
    return [to_pcm(frame) for frame in samples.reshape(-1, FRAME)]


@cache
def room_frames() -> list[bytes]:
    return _frames(room_noise())


def in_the_room(samples: np.ndarray) -> np.ndarray:
    """Padded at the start, so that the last sound falls at the very end of a frame."""
    padded = np.pad(samples, (-len(samples) % FRAME, 0))
    return np.asarray(padded + np.resize(room_noise(), len(padded)))


@cache
def frames_of(recording: Recording) -> list[bytes]:
    return _frames(in_the_room(recording.samples))


class Robot:
    def __init__(self, socket: ClientConnection, manner: Manner) -> None:
        self._socket, self._manner = socket, manner
        self._exchange = Exchange()
        self._to_play: deque[bytes] = deque()
        self._to_say: asyncio.Queue[Event] = asyncio.Queue()
        self._silenced = asyncio.Event()
        self._busy_until = 0.0
        self.last_sound = 0.0
        self.lateness: list[float] = []  # of the frame that held each last sound, in seconds

    async def hear(self, recording: Recording) -> Outcome:
        """Play one utterance, and wait until the person could speak again."""
        exchange = self._exchange = Exchange()
        self._to_play.extend(frames_of(recording))
        while self._to_play or monotonic() < self._done_at():
            await asyncio.sleep(_POLL_SECONDS)
        return exchange.outcome(recording.text, recording.origin, recording.paused, self.last_sound)

    def _done_at(self) -> float:
        wait = GAP_SECONDS if self._exchange.is_over(self.last_sound) else PATIENCE_SECONDS
        latest = max(self._exchange.last_news, self._busy_until, self.last_sound)
        return max(latest + wait, self.last_sound + self._manner.linger_seconds)

    async def microphone(self) -> None:
        """A frame leaves when its last sample is due, so the client's own delays count."""
        room: Iterator[bytes] = cycle(room_frames())
        due = monotonic()
        while True:
            due += FRAME / RATE
            await asyncio.sleep(due - monotonic())
            if len(self._to_play) == 1:
                self.last_sound = due
                self.lateness.append(monotonic() - due)
            await self._socket.send(self._to_play.popleft() if self._to_play else next(room))

    async def ears(self) -> None:
        while True:
            event = json.loads(await self._socket.recv())
            self._exchange.take(event, monotonic())
            if event["type"] == "say" and self._manner.speaks:
                self._to_say.put_nowait(event)
            elif event["type"] == "stop":
                while not self._to_say.empty():
                    self._to_say.get_nowait()
                self._silenced.set()

    async def voice(self) -> None:
        while True:
            say = await self._to_say.get()
            self._silenced.clear()
            seconds = len(say["text"]) / CHARACTERS_A_SECOND
            self._busy_until = monotonic() + seconds
            await self._report(say, "started")
            try:
                await asyncio.wait_for(self._silenced.wait(), seconds)
            except TimeoutError:
                await self._report(say, "finished")

    async def _report(self, say: Event, state: str) -> None:
        report = {"type": "speaking", "turn": say["turn"], "clause": say["clause"], "state": state}
        await self._socket.send(json.dumps(report))


@asynccontextmanager
async def stream(
    url: str, session: Mapping[str, Any] | None = None
) -> AsyncIterator[ClientConnection]:
    """A new conversation: with our server at an http URL, or with a peer at a ws one."""
    if url.startswith("ws:"):
        async with _socket(url) as socket:
            await asyncio.wait_for(socket.recv(), PATIENCE_SECONDS)  # its pipeline is ready
            yield socket
        return
    # Loopback needs no certificates, and loading them would stall every robot's microphone.
    async with httpx.AsyncClient(base_url=url, timeout=60, trust_env=False, verify=False) as server:
        created = await server.post("/v1/sessions", json=session)
        if created.status_code == httpx.codes.SERVICE_UNAVAILABLE:
            raise RefusedError
        path = "/v1/sessions/" + created.raise_for_status().json()["id"]
        try:
            address = server.base_url.copy_with(scheme="ws", path=f"{path}/stream")
            async with _socket(str(address)) as socket:
                yield socket
        finally:
            with suppress(httpx.TransportError):
                await server.delete(path)


@asynccontextmanager
async def _socket(url: str) -> AsyncIterator[ClientConnection]:
    try:
        async with connect(url, proxy=None, compression=None, ping_interval=None) as socket:
            yield socket
    except ConnectionClosed as error:
        if error.rcvd and error.rcvd.code == _TRY_AGAIN_LATER:
            raise RefusedError from error
        raise SetupError(f"The server at {url} hung up in mid-conversation ({error}).") from error
    except (InvalidStatus, OSError) as error:
        raise SetupError(f"The server at {url} does not answer ({error!r}).") from error


@asynccontextmanager
async def conversation(url: str, manner: Manner) -> AsyncIterator[Robot]:
    async with stream(url, manner.session) as socket:
        robot = Robot(socket, manner)
        try:
            async with asyncio.TaskGroup() as group:
                parts = [
                    group.create_task(p()) for p in (robot.microphone, robot.ears, robot.voice)
                ]
                await asyncio.sleep(GAP_SECONDS)
                yield robot
                for part in parts:
                    part.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
