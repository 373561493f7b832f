"""POST /v1/audio/speech: text in the server's voice."""

import base64
import io
from collections.abc import AsyncIterator
from typing import Literal
from urllib.parse import quote

import av
from fastapi import APIRouter, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from audio_affect.pcm import as_wav, pcm_frame
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.options import ModelOptions
from dialogue_server.api.openai.shared import Json
from dialogue_server.api.openai.transport import NamingMistakes, server_sent
from dialogue_server.api.service import LoadedService
from dialogue_server.conversation.utterance import checked_text

router = APIRouter(route_class=NamingMistakes)

IGNORED_HEADER = "Empathos-Ignored"
_LONGEST_HEADER = 1000
_MEDIA_TYPES = {
    "mp3": "audio/mpeg",
    "opus": "audio/ogg",
    "aac": "audio/aac",
    "flac": "audio/flac",
    "wav": "audio/wav",
    "pcm": "audio/pcm",
}
# FFmpeg's container and codec.
_ENCODERS = {
    "mp3": ("mp3", "libmp3lame"),
    "opus": ("ogg", "libopus"),
    "aac": ("adts", "aac"),
    "flac": ("flac", "flac"),
}
_NO_SOUND = bytes(VOICE_RATE // 5)  # a file with no frame is no file to a player


class SpeechRequest(ModelOptions):
    input: str = Field(examples=["How are you feeling?"])
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = "mp3"
    stream_format: Literal["audio", "sse"] = "audio"
    speed: float = Field(default=1.0, ge=0.5, le=2)
    pitch: float = Field(default=1.0, ge=0.5, le=2, description="Ours, as in a behaviour.")
    volume: float = Field(default=1.0, ge=0, le=2, description="Ours, as in a behaviour.")


@router.post(
    "/v1/audio/speech",
    response_class=Response,
    responses={200: {"content": {k: {} for k in (*_MEDIA_TYPES.values(), "text/event-stream")}}},
)
async def speak_aloud(service: LoadedService, body: SpeechRequest) -> Response:
    """OpenAI's speech. The header `Empathos-Ignored` names the options that were not followed."""
    text = checked_text(body.input, service.engine.settings.max_characters)
    pcm = await service.speak(text, body.speed, body.pitch, body.volume)
    sound = await run_in_threadpool(_encoded, pcm or _NO_SOUND, body.response_format)
    headers = {IGNORED_HEADER: ", ".join(map(quote, body.ignored()))[:_LONGEST_HEADER].rstrip()}
    if body.stream_format == "sse":
        return server_sent(_events(sound), headers)
    return Response(sound, 200, headers, _MEDIA_TYPES[body.response_format])


def _encoded(pcm: bytes, name: str) -> bytes:
    if name not in _ENCODERS:
        return as_wav(pcm, VOICE_RATE) if name == "wav" else pcm
    (kind, codec), file = _ENCODERS[name], io.BytesIO()
    with av.open(file, "w", kind) as container:
        stream = container.add_stream(codec, VOICE_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        for frame in pcm_frame(pcm, VOICE_RATE), None:
            container.mux(stream.encode(frame))
    return file.getvalue()


async def _events(sound: bytes) -> AsyncIterator[Json | str]:
    yield {"type": "speech.audio.delta", "audio": base64.b64encode(sound).decode()}
    usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
    yield {"type": "speech.audio.done", "usage": usage}
    yield "[DONE]"
