"""POST /v1/chat/completions: a turn as one completion, or as chunks."""

import base64
import time
from collections.abc import AsyncIterator

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from audio_affect.pcm import as_wav
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.chat.exchange import Exchange, Piece
from dialogue_server.api.openai.chat.request import ChatRequest
from dialogue_server.api.openai.shared import MODEL, Json, new_id, spoken, tokens_in
from dialogue_server.api.openai.transport import MAY_STREAM, NamingMistakes, server_sent
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.conversation.records import Turn

router = APIRouter(route_class=NamingMistakes)


@router.post("/v1/chat/completions", responses=MAY_STREAM)
async def complete_chat(service: LoadedService, exchange: Exchange, body: ChatRequest) -> Response:
    """OpenAI's Chat Completions. Affect, causes and behaviour are in the field `empathos`."""
    first, later = await exchange.begin(body.as_ask())
    answer = _Answer(service, body, exchange)
    if not body.stream:
        return JSONResponse(await answer.whole(*first), headers=exchange.headers)
    return server_sent(answer.chunks(first, later), exchange.headers)


class _Answer:
    def __init__(self, service: Service, body: ChatRequest, exchange: Exchange) -> None:
        self._service, self._body, self._exchange = service, body, exchange
        self._head = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": MODEL}
        # None is kept for later, as `expires_at` says.
        self._audio = {"id": new_id("audio_"), "expires_at": self._head["created"]}

    async def whole(self, text: str, turn: Turn | None) -> Json:
        message, calls = {"role": "assistant", **await self._content(text, turn)}, _calls(turn)
        message |= {"tool_calls": calls} if calls else {}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(turn)}
        return self._head | {
            "object": "chat.completion",
            "choices": [choice],
            "usage": self._usage(turn),
            "empathos": self._exchange.extra(turn),
        }

    async def chunks(self, first: Piece, later: AsyncIterator[Piece]) -> AsyncIterator[Json | str]:
        opening = {"role": "assistant", **await self._content(*first)}
        yield self._chunk(opening) | {"empathos": self._exchange.extra(first[1])}
        async for clause, turn in later:
            yield self._chunk(await self._content(f" {clause}", turn))
        turn = self._exchange.turn
        for number, call in enumerate(_calls(turn)):
            yield self._chunk({"tool_calls": [{"index": number, **call}]})
        ending = {"audio": self._audio} if self._body.audio else {}
        yield self._chunk(ending, _finish_reason(turn))
        if self._body.stream_options.include_usage:
            yield self._chunk({}) | {"choices": [], "usage": self._usage(turn)}
        yield "[DONE]"

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return self._head | {"object": "chat.completion.chunk", "choices": [choice]}

    async def _content(self, text: str, turn: Turn | None) -> Json:
        if not text and turn and turn.tool_calls:
            return {"content": None}
        if not (turn and (wanted := self._body.audio)):
            return {"content": text}
        sound = await spoken(
            self._service, text, turn.behaviour.voice, self._service.engine.clock()
        )
        sound = as_wav(sound, VOICE_RATE) if wanted.format == "wav" else sound
        audio = {"id": self._audio["id"]} if self._body.stream else self._audio
        data = base64.b64encode(sound).decode()
        return {"content": text, "audio": audio | {"data": data, "transcript": text}}

    def _usage(self, turn: Turn | None) -> Json:
        asked, answered = tokens_in(self._service.engine, turn)
        return {
            "prompt_tokens": asked,
            "completion_tokens": answered,
            "total_tokens": asked + answered,
        }


def _calls(turn: Turn | None) -> list[Json]:
    return [
        {"id": call.id, "type": "function", "function": call.model_dump(exclude={"id"})}
        for call in (turn.tool_calls if turn else [])
    ]


def _finish_reason(turn: Turn | None) -> str:
    return "tool_calls" if turn and turn.tool_calls else "stop"
