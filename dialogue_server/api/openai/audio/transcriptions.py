"""POST /v1/audio/transcriptions: a recording's words, with its affect in the extra field."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.concurrency import run_in_threadpool

from audio_affect.sound import RATE, NotAudioError, decode
from dialogue_server.api.openai.options import English, ModelOptions
from dialogue_server.api.openai.shared import Json
from dialogue_server.api.openai.transport import (
    PATIENCE_SECONDS,
    NamingMistakes,
    server_sent,
    unless_hung_up,
)
from dialogue_server.api.service import LoadedService
from dialogue_server.conversation.pipeline.appraise import appraise
from dialogue_server.conversation.utterance import Utterance
from model_kit.jobs import Job

router = APIRouter(route_class=NamingMistakes)


class TranscriptionRequest(ModelOptions):
    file: UploadFile
    language: English = "en"
    response_format: Literal["json", "text", "verbose_json"] = "json"
    stream: bool = False


@router.post(
    "/v1/audio/transcriptions",
    responses={200: {"content": {"text/plain": {}, "text/event-stream": {}}}},
)
async def transcribe(
    service: LoadedService,
    request: Request,
    body: Annotated[TranscriptionRequest, Form(media_type="multipart/form-data")],
) -> Response:
    """OpenAI's transcription. Nothing is kept, and no alarm is raised: read `empathos.safety`."""
    engine = service.engine
    if not body.file.size:
        raise NotAudioError("The `file` is empty.")
    with service.request():
        samples = await run_in_threadpool(decode, body.file.file, engine.settings.max_seconds)
        work = partial(appraise, engine, Utterance(samples=samples))
        job = Job(work, engine.clock() + PATIENCE_SECONDS)
        appraisal = await unless_hung_up(service, request, None, job)
    extra = appraisal.model_dump(mode="json") | {"ignored": list(body.ignored())}
    answer: Json = {"text": appraisal.heard, "empathos": extra}
    if body.stream:
        return server_sent(_events(answer), {})
    if body.response_format == "text":
        return PlainTextResponse(appraisal.heard)
    seconds = len(samples) / RATE
    answer["usage"] = {"type": "duration", "seconds": seconds}
    if body.response_format == "verbose_json":
        answer |= {"language": "english", "duration": seconds}
    return JSONResponse(answer)


async def _events(answer: Json) -> AsyncIterator[Json | str]:
    yield {"type": "transcript.text.delta", "delta": answer["text"]}
    yield {"type": "transcript.text.done", **answer}
    yield "[DONE]"
