"""A LiveKit agent with OpenAI's Realtime model at its defaults, but for `base_url`.

The room's WebSocket stands in for LiveKit's own media server.
"""

import loopback  # noqa: F401

# isort: split
import asyncio
import json
import logging
import sys
import time
from importlib.metadata import version

import aiohttp
from livekit import rtc
from livekit.agents import Agent, AgentSession, function_tool
from livekit.agents.voice import io
from livekit.plugins import openai

RATE, FRAME_BYTES = 24_000, 1920


class Microphone(io.AudioInput):
    def __init__(self, room):
        super().__init__(label="room")
        self._room = room

    async def __anext__(self):
        pcm = await self._room.receive_bytes()
        return rtc.AudioFrame(pcm, RATE, 1, len(pcm) // 2)


class Loudspeaker(io.AudioOutput):
    def __init__(self, room):
        capabilities = io.AudioOutputCapabilities(pause=False)
        super().__init__(label="room", capabilities=capabilities, sample_rate=RATE)
        self._room, self._unplayed, self._played, self._is_whole = room, b"", 0, False
        self._playing = None

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        self._unplayed += frame.data.tobytes()
        self._playing = self._playing or asyncio.create_task(self._play())

    def flush(self):
        super().flush()
        self._is_whole = bool(self._playing)

    def clear_buffer(self):
        if self._playing:
            self._playing.cancel()
            self._finish(interrupted=True)

    async def _play(self):
        self.on_playback_started(created_at=time.time())
        while self._unplayed or not self._is_whole:
            pcm, self._unplayed = self._unplayed[:FRAME_BYTES], self._unplayed[FRAME_BYTES:]
            self._played += len(pcm)
            if pcm:
                await self._room.send_bytes(pcm)
            await asyncio.sleep(FRAME_BYTES / 2 / RATE)
        self._finish(interrupted=False)

    def _finish(self, interrupted):
        seconds = self._played / 2 / RATE
        self._unplayed, self._played, self._is_whole, self._playing = b"", 0, False, None
        self.on_playback_finished(playback_position=seconds, interrupted=interrupted)


class Reporter(logging.Handler):
    """LiveKit logs whatever it cannot make sense of, and goes on."""

    def __init__(self, room):
        super().__init__(logging.WARNING)
        self._room, self._sending = room, []

    def emit(self, record):
        print(self.format(record), file=sys.stderr)
        if record.levelno >= logging.ERROR or "_realtime" in record.pathname:
            report = self._room.send_json({"error": record.getMessage()})
            self._sending.append(asyncio.ensure_future(report))


async def main(setup):
    async with aiohttp.ClientSession() as http, http.ws_connect(setup["room"]) as room:
        logging.getLogger().addHandler(Reporter(room))

        @function_tool(description=setup["tool"])
        async def switch_on_light():
            await room.send_json({"called": "switch_on_light"})
            return setup["result"]

        model = openai.realtime.RealtimeModel(
            base_url=setup["url"], api_key=setup["key"], http_session=http
        )
        session = AgentSession(llm=model)
        session.input.audio, session.output.audio = Microphone(room), Loudspeaker(room)
        await session.start(Agent(instructions=setup["prompt"], tools=[switch_on_light]))
        await room.send_json({"version": f"LiveKit Agents {version('livekit-agents')}"})
        await session.generate_reply(instructions=setup["opening"])
        await asyncio.Future()


asyncio.run(main(json.loads(sys.argv[1])))
