"""Pipecat's Realtime service as its own examples set it up, but for `base_url`."""

import loopback  # noqa: F401

# isort: split
import asyncio
import json
import sys
from importlib.metadata import version

from loguru import logger
from pipecat.adapters.llm.schemas.function_schema import FunctionSchema
from pipecat.adapters.llm.schemas.tools_schema import ToolsSchema
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.services.openai.realtime import events
from pipecat.services.openai.realtime.llm import OpenAIRealtimeLLMService
from pipecat.transports.websocket.client import WebsocketClientParams, WebsocketClientTransport
from pipecat.workers.runner import WorkerRunner

RATE = 24_000


class RoomFrames(FrameSerializer):
    async def serialize(self, frame):
        if isinstance(frame, frames.OutputAudioRawFrame):
            return frame.audio
        return json.dumps(frame.message)

    async def deserialize(self, data):
        return frames.InputAudioRawFrame(data, RATE, 1)


async def main(setup):
    params = WebsocketClientParams(
        audio_in_enabled=True, audio_out_enabled=True, add_wav_header=False, serializer=RoomFrames()
    )
    room = WebsocketClientTransport(setup["room"], params)

    async def report(**fields):
        await room.output().send_message(frames.OutputTransportMessageUrgentFrame(fields))

    hearing = events.AudioInput(
        transcription=events.InputAudioTranscription(),
        turn_detection=events.SemanticTurnDetection(),
        noise_reduction=events.InputAudioNoiseReduction(type="near_field"),
    )
    llm = OpenAIRealtimeLLMService(
        api_key=setup["key"],
        base_url=f"{setup['url'].replace('http', 'ws', 1)}/realtime",
        settings=OpenAIRealtimeLLMService.Settings(
            system_instruction=setup["prompt"],
            session_properties=events.SessionProperties(
                audio=events.AudioConfiguration(input=hearing)
            ),
        ),
    )

    async def switch_on_light(call):
        await report(called=call.function_name)
        await call.result_callback({"light": setup["result"]})

    llm.register_function("switch_on_light", switch_on_light)
    tools = ToolsSchema([FunctionSchema("switch_on_light", setup["tool"], {}, [])])
    context = LLMContext([{"role": "developer", "content": setup["opening"]}], tools)
    user, assistant = LLMContextAggregatorPair(context)
    worker = PipelineWorker(
        Pipeline([room.input(), user, llm, room.output(), assistant]),
        params=PipelineParams(
            audio_in_sample_rate=RATE, enable_metrics=True, enable_usage_metrics=True
        ),
        enable_rtvi=False,
    )

    @worker.event_handler("on_pipeline_started")
    async def begin(*_):
        await report(version=f"Pipecat {version('pipecat-ai')}")
        await worker.queue_frames([frames.LLMRunFrame()])

    @worker.event_handler("on_pipeline_error")
    async def fail(_, frame):
        await report(error=frame.error)

    runner = WorkerRunner()
    await runner.add_workers(worker)
    await runner.run()


logger.remove()
logger.add(sys.stderr, level="WARNING")
asyncio.run(main(json.loads(sys.argv[1])))
