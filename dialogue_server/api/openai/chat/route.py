"""POST /v1/chat/completions: a turn as one completion, or as chunks."""

import base64
import json
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.routing import APIRoute

from audio_affect.pcm import as_wav
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.chat.exchange import Exchange
from dialogue_server.api.openai.chat.request import ChatRequest
from dialogue_server.api.openai.errors import Refusal, failure_of, mistake_in
from dialogue_server.api.openai.shared import (
    MODEL,
    SESSION_HEADER,
    Json,
    Sessions,
    insight,
    new_id,
    spoken,
)
from dialogue_server.api.problems import FAULT, describe, status_of
from dialogue_server.api.retries import IdempotencyKey
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.conversation.records import Turn

log = logging.getLogger(__name__)

_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


class _NamingMistakes(APIRoute):
    """OpenAI answers a bad option with 400, and names it in `param`."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[None, None, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                return await handler(request)
            except RequestValidationError as error:
                mistake = mistake_in(error)
                return JSONResponse(
                    Refusal(detail=mistake.message, error=mistake).model_dump(), 400
                )

        return handle


router = APIRouter(route_class=_NamingMistakes)


@router.post("/v1/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
async def complete_chat(
    service: LoadedService,
    sessions: Sessions,
    request: Request,
    body: ChatRequest,
    key: IdempotencyKey = None,
) -> Response:
    """OpenAI's Chat Completions. Affect, causes and behaviour are in the field `empathos`."""
    exchange = Exchange(service, sessions, request, body, key)
    answer, pieces = _Answer(service, body, exchange), exchange.pieces()
    first = await anext(pieces)  # a refusal comes before it, and so gets its own status
    headers = {SESSION_HEADER: exchange.session_id}
    if not body.stream:
        return JSONResponse(await answer.whole(first[1]), headers=headers)
    events = _server_sent(answer.chunks(first, pieces))
    return StreamingResponse(events, 200, headers | _UNBUFFERED, "text/event-stream")


class _Answer:
    def __init__(self, service: Service, body: ChatRequest, exchange: Exchange) -> None:
        self._service, self._body, self._exchange = service, body, exchange
        self._head = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": MODEL}
        # None is kept for later, as `expires_at` says.
        self._audio = {"id": new_id("audio_"), "expires_at": self._head["created"]}

    async def whole(self, turn: Turn) -> Json:
        message = {"role": "assistant", **await self._content(turn.reply, turn)}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return self._head | {
            "object": "chat.completion",
            "choices": [choice],
            "usage": self._usage(turn),
            "empathos": self._extra(turn),
        }

    async def chunks(
        self, first: tuple[str, Turn], later: AsyncIterator[tuple[str, Turn]]
    ) -> AsyncIterator[Json]:
        opening = {"role": "assistant", **await self._content(*first)}
        yield self._chunk(opening) | {"empathos": self._extra(first[1])}
        async for clause, turn in later:
            yield self._chunk(await self._content(f" {clause}", turn))
        turn = await self._exchange.turn()
        ending = {"audio": self._audio} if self._body.audio else {}
        yield self._chunk(ending, "stop")
        if self._body.stream_options.include_usage:
            yield self._chunk({}) | {"choices": [], "usage": self._usage(turn)}

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]}

    async def _content(self, text: str, turn: Turn) -> Json:
        if not (wanted := self._body.audio):
            return {"content": text}
        sound = await spoken(
            self._service, text, turn.behaviour.voice, self._service.engine.clock()
        )
        sound = as_wav(sound, VOICE_RATE) if wanted.format == "wav" else sound
        audio = {"id": self._audio["id"]} if self._body.stream else self._audio
        data = base64.b64encode(sound).decode()
        return {"content": text, "audio": audio | {"data": data, "transcript": text}}

    def _extra(self, turn: Turn) -> Json:
        about = {"session": self._exchange.session_id, "ignored": list(self._body.ignored())}
        return about | insight(turn)

    def _usage(self, turn: Turn) -> Json:
        tokens = self._service.engine.agent.format.word
        asked, answered = (len(tokens(text)) if text else 0 for text in (turn.heard, turn.reply))
        return {
            "prompt_tokens": asked,
            "completion_tokens": answered,
            "total_tokens": asked + answered,
        }


async def _server_sent(chunks: AsyncIterator[Json]) -> AsyncIterator[str]:
    try:
        async for chunk in chunks:
            yield f"data: {json.dumps(chunk)}\n\n"
    except Exception as error:  # the status has gone out, so the error is the last event
        if not (status := status_of(error)):
            log.exception("A turn failed")
        failure = failure_of(status or 500, describe(error) if status else FAULT)
        yield f"data: {json.dumps({'error': failure.model_dump()})}\n\n"
    else:
        yield "data: [DONE]\n\n"
