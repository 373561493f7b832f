"""A Pipecat bot that answers in text. It runs in Pipecat's environment, and imports none of ours.

Usage: pipecat_bot.py SETUP, where SETUP is the JSON that `launch.py` writes.
"""

import json
import socket
import sys
import time
from types import SimpleNamespace
from typing import Any

import uvicorn
from fastapi import FastAPI, WebSocket
from faster_whisper import WhisperModel
from loguru import logger
from pipecat.audio.turn.smart_turn.local_smart_turn_v3 import LocalSmartTurnAnalyzerV3
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VAD_STOP_SECS
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.whisper.stt import WhisperSTTService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.turns.user_stop import TurnAnalyzerUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

RATE = 16_000


class GreedyWhisper:
    """Greedy, like the other systems. Pipecat has no setting for this, and would use five beams."""

    def __init__(self, folder: str, threads: int) -> None:
        self._model = WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=threads)
        self.slowest = 0.0

    def transcribe(self, audio: Any, **options: Any) -> tuple[list[Any], Any]:
        began = time.perf_counter()
        lazy, info = self._model.transcribe(
            audio, beam_size=1, temperature=0, without_timestamps=True, **options
        )
        segments = list(lazy)
        self.slowest = max(self.slowest, time.perf_counter() - began)
        return segments, info


class Recogniser(WhisperSTTService):
    """Shares one loaded model, and gives the measured latency that Pipecat's docs ask for."""

    def __init__(self, whisper: GreedyWhisper) -> None:
        self._whisper = whisper
        measured = VAD_STOP_SECS + whisper.slowest if whisper.slowest else None
        super().__init__(settings=self.Settings(model="base.en"), ttfs_p99_latency=measured)

    def _load(self) -> None:
        self._model = self._whisper


class RawAudio(FrameSerializer):
    async def serialize(self, frame: frames.Frame) -> None:
        return None

    async def deserialize(self, data: str | bytes) -> frames.Frame | None:
        return frames.InputAudioRawFrame(data, RATE, 1) if isinstance(data, bytes) else None


class Reporter(FrameProcessor):
    """Tells the client of the frames of the given kinds as they pass."""

    def __init__(self, client: WebSocket, kinds: dict[type, str]) -> None:
        super().__init__()
        self._client, self._kinds = client, kinds

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if direction == FrameDirection.DOWNSTREAM and (kind := self._kinds.get(type(frame))):
            await self._client.send_json({"type": kind, "text": getattr(frame, "text", "")})
        await self.push_frame(frame, direction)


async def converse(client: WebSocket, whisper: GreedyWhisper, setup: SimpleNamespace) -> None:
    transport = FastAPIWebsocketTransport(
        client, FastAPIWebsocketParams(audio_in_enabled=True, serializer=RawAudio())
    )
    smart_turn = TurnAnalyzerUserTurnStopStrategy(turn_analyzer=LocalSmartTurnAnalyzerV3())
    user, assistant = LLMContextAggregatorPair(
        LLMContext(),
        user_params=LLMUserAggregatorParams(
            vad_analyzer=SileroVADAnalyzer(),
            user_turn_strategies=UserTurnStrategies(stop=[smart_turn]),
        ),
    )
    chat = OpenAILLMService(
        api_key="unused",
        base_url=setup.chat,
        settings=OpenAILLMService.Settings(
            system_instruction=setup.prompt, temperature=0, max_tokens=setup.max_tokens
        ),
    )
    reply = {
        frames.LLMFullResponseStartFrame: "ended",
        frames.LLMTextFrame: "piece",
        frames.LLMFullResponseEndFrame: "turn",
        frames.InterruptionFrame: "stop",
    }
    heard = Reporter(client, {frames.TranscriptionFrame: "heard"})
    stages = [Recogniser(whisper), heard, user, chat, Reporter(client, reply), assistant]
    worker = PipelineWorker(
        Pipeline([transport.input(), *stages]),
        params=PipelineParams(audio_in_sample_rate=RATE),
        enable_rtvi=False,
    )

    async def leave(*_: object) -> None:
        await worker.cancel()

    async def greet(*_: object) -> None:
        await client.send_json({"type": "listening"})

    transport.add_event_handler("on_client_disconnected", leave)
    worker.add_event_handler("on_pipeline_started", greet)
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


def main(setup: SimpleNamespace) -> None:
    logger.remove()
    logger.add(sys.stderr, level="WARNING")
    whisper, app = GreedyWhisper(setup.whisper, setup.threads), FastAPI()

    @app.websocket("/")
    async def stream(client: WebSocket) -> None:
        await client.accept()
        await converse(client, whisper, setup)

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"{setup.ready}ws://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main(SimpleNamespace(**json.loads(sys.argv[1])))
