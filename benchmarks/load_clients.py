"""The callers of benchmarks/load.py: robots that talk well, and others that are slow or vanish."""

import asyncio
import io
import json
import random
import uuid
import wave
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from audio_affect.sound import RATE, to_pcm
from dialogue_server.store.recordings import WAV_FORMAT
from empathos.bench.client import Manner, Robot, frames_of
from empathos.bench.exchange import Outcome
from empathos.bench.recordings import Recording

_FULL = 1013
_GIVE_UP_SECONDS = 90  # longer than the server waits for anyone


class FullError(Exception):
    """The server said that it is full, as the docs state it."""


@dataclass
class Tally:
    visits: Counter[str] = field(default_factory=Counter)
    outcomes: list[Outcome] = field(default_factory=list)
    faults: Counter[str] = field(default_factory=Counter)


class Caller:
    def __init__(
        self, url: httpx.URL, key: str, recordings: list[Recording], tally: Tally, seed: int
    ) -> None:
        self._url, self._recordings, self._tally = url, recordings, tally
        self._headers, self._rng = {"Authorization": f"Bearer {key}"}, random.Random(seed)
        self.http = httpx.AsyncClient(
            base_url=url, headers=self._headers, timeout=_GIVE_UP_SECONDS, trust_env=False
        )
        self._path, self._visits_left = "", 0

    async def keep_visiting(self, ways: list["Way"], longest_rest: float) -> None:
        async with self.http:
            while True:
                for way in self._rng.sample(ways, len(ways)):
                    await asyncio.sleep(self._rng.uniform(0, longest_rest))
                    await self._visit(way)

    async def _visit(self, way: "Way") -> None:
        try:
            await self._begin_now_and_then()
            await way(self)
            self._tally.visits[way.__name__] += 1
        except FullError:
            self._tally.visits["turned_away"] += 1
        except (TimeoutError, httpx.TimeoutException):
            self._tally.visits["gave_up_waiting"] += 1
        except Exception as error:
            self._tally.faults[f"{way.__name__}: {type(error).__name__} {error!s:.200}"] += 1

    async def _begin_now_and_then(self) -> None:
        """Until there is room for a new conversation, it goes on with its last."""
        self._visits_left -= 1
        if self._visits_left < 0:
            try:
                path = f"/v1/sessions/{(await self._post('/v1/sessions')).json()['id']}"
                # Once it has begun, a full server still takes its turns.
                await self._post(f"{path}/turns", json={"text": "Hello."})
                self._path, self._visits_left = path, self._rng.randrange(8)
            except FullError:
                if not self._path:
                    raise

    async def _post(self, path: str, **details: Any) -> httpx.Response:
        answer = await self.http.post(path, **details)
        if answer.status_code == 503 and "Retry-After" in answer.headers:
            raise FullError
        return answer.raise_for_status()

    @asynccontextmanager
    async def _socket(self, path: str) -> AsyncIterator[ClientConnection]:
        """It ends as a link does that drops, with no word of farewell."""
        url, headers = f"ws://{self._url.netloc.decode()}{path}", self._headers
        try:
            socket = await connect(
                url,
                additional_headers=headers,
                proxy=None,
                ping_interval=None,
                open_timeout=_GIVE_UP_SECONDS,
            )
        except InvalidStatus as refusal:
            if refusal.response.status_code == 503 and "Retry-After" in refusal.response.headers:
                raise FullError from None
            raise
        try:
            yield socket
        except* ConnectionClosed as errors:
            raise FullError if socket.close_code == _FULL else errors.exceptions[0] from None
        finally:
            socket.transport.abort()

    @asynccontextmanager
    async def _request(self, path: str, **details: Any) -> AsyncIterator["_Wire"]:
        request = self.http.build_request("POST", path, **details)
        head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        reader, writer = await asyncio.open_connection(self._url.host, self._url.port)
        try:
            yield _Wire(reader, writer, f"POST {path} HTTP/1.1\r\n{head}\r\n", request.read())
        finally:
            writer.transport.abort()

    def _recording(self) -> Recording:
        return self._rng.choice(self._recordings)

    def _upload(self) -> dict[str, bytes]:
        # The synthetic voice garbles the shortest lines, which are then refused as no speech.
        clear = [each for each in self._recordings if len(each.samples) > RATE]
        with wave.open(file := io.BytesIO(), "wb") as wav:
            wav.setparams(WAV_FORMAT)
            wav.writeframes(to_pcm(self._rng.choice(clear).samples))
        return {"audio": file.getvalue()}

    async def _a_moment(self) -> None:
        await asyncio.sleep(self._rng.uniform(0, 1.5))

    async def talks(self) -> None:
        """For a few turns. Half of the time, it then vanishes in the midst of one more."""
        async with (
            self._socket(f"{self._path}/stream?resume=true") as socket,
            asyncio.TaskGroup() as group,
        ):
            robot = Robot(socket, Manner(speaks=True))
            parts = [group.create_task(p()) for p in (robot.microphone, robot.ears, robot.voice)]
            await asyncio.sleep(1)
            for _ in range(self._rng.randint(3, 20)):
                self._tally.outcomes.append(await robot.hear(self._recording()))
            if vanishes := self._rng.random() < 0.5:
                with suppress(TimeoutError):
                    await asyncio.wait_for(robot.hear(self._recording()), self._rng.uniform(1, 6))
            for part in parts:
                part.cancel()
            if not vanishes:
                await socket.close()

    async def uploads_slowly(self) -> None:
        async with self._request(f"{self._path}/turns", files=self._upload()) as wire:
            await wire.send(len(wire.whole), seconds=self._rng.uniform(2, 8))
            await wire.expect(200)

    async def stalls_in_its_body(self) -> None:
        async with self._request(f"{self._path}/turns", files=self._upload()) as wire:
            await wire.send(len(wire.whole) // 2)
            await wire.expect(408)

    async def stalls_in_its_headers(self) -> None:
        async with self._request(f"{self._path}/turns") as wire:
            await wire.send(60)
            await wire.expect(None)

    async def vanishes_in_its_upload(self) -> None:
        async with self._request("/v1/affect", files=self._upload()) as wire:
            await wire.send(len(wire.whole) // 2, seconds=1)

    async def hangs_up_and_retries(self) -> None:
        text = f"I have counted {self._rng.randrange(10**6)} sheep."
        turn: dict[str, Any] = {"json": {"text": text}}
        turn["headers"] = {"Idempotency-Key": uuid.uuid4().hex}
        async with self._request(f"{self._path}/turns", **turn) as wire:
            await wire.send(len(wire.whole))
            await self._a_moment()
        answer = (await self._post(f"{self._path}/turns", **turn)).json()
        after = (await self.http.get(self._path, params={"last": 2})).json()["turns"]
        assert [each for each in after if each["heard"] == text] == [answer], "a turn was doubled"

    async def never_takes_its_speech(self) -> None:
        async with self._request("/v1/speech", json={"text": self._recording().text}) as wire:
            wire.writer.transport.pause_reading()  # type: ignore[attr-defined]
            await wire.send(len(wire.whole))
            await asyncio.sleep(5)

    async def leaves_a_streamed_chat(self) -> None:
        messages = [{"role": "user", "content": self._recording().text}]
        body = {"model": "empathos", "stream": True, "messages": messages}
        async with self._request("/v1/chat/completions", json=body) as wire:
            await wire.send(len(wire.whole))
            await wire.expect(200)

    async def leaves_a_realtime_reply(self) -> None:
        content = [{"type": "input_text", "text": self._recording().text}]
        item = {"type": "message", "role": "user", "content": content}
        async with self._socket("/v1/realtime?model=empathos") as socket:
            await socket.send(json.dumps({"type": "conversation.item.create", "item": item}))
            await socket.send(json.dumps({"type": "response.create"}))
            async with asyncio.timeout(_GIVE_UP_SECONDS):
                while json.loads(await socket.recv())["type"] != "response.output_audio.delta":
                    pass

    async def falls_silent(self) -> None:
        """As a robot does whose battery is pulled: it reads nothing, and answers no ping."""
        async with self._socket(f"{self._path}/stream?resume=true") as socket:
            for frame in frames_of(self._recording()):
                await socket.send(frame)
            await socket.recv()
            socket.transport.pause_reading()
            await asyncio.sleep(self._rng.choice([5, 45]))

    async def watches_and_reads_nothing(self) -> None:
        async with self._socket("/v1/watch") as socket:
            socket.transport.pause_reading()
            await asyncio.sleep(self._rng.uniform(10, 60))


Way = Callable[[Caller], Awaitable[None]]

AWKWARD: list[Way] = [
    Caller.uploads_slowly,
    Caller.stalls_in_its_body,
    Caller.stalls_in_its_headers,
    Caller.vanishes_in_its_upload,
    Caller.hangs_up_and_retries,
    Caller.never_takes_its_speech,
    Caller.leaves_a_streamed_chat,
    Caller.leaves_a_realtime_reply,
    Caller.falls_silent,
]


class _Wire:
    """One HTTP request, on a socket that is ours to drop."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, head: str, body: bytes
    ) -> None:
        self._reader, self.writer, self.whole = reader, writer, head.encode() + body

    async def send(self, length: int, seconds: float = 0) -> None:
        step = length // 20 + 1 if seconds else length
        for start in range(0, length, step):
            if self.writer.is_closing():
                raise FullError  # it answered and hung up; the server's own count has the status
            self.writer.write(self.whole[start : min(start + step, length)])
            await asyncio.sleep(seconds / 20)

    async def expect(self, status: int | None) -> None:
        """None, for the server to hang up."""
        try:
            head = await asyncio.wait_for(self._reader.readuntil(b"\r\n\r\n"), _GIVE_UP_SECONDS)
        except asyncio.IncompleteReadError:
            head = b""
        given = int(head.split()[1]) if head else None
        if given == 503 and b"retry-after" in head.lower():
            raise FullError
        assert given == status, f"status {given}"
