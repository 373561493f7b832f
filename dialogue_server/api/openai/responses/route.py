"""POST /v1/responses: a turn as one response, or as events."""

import time
from collections.abc import AsyncIterator, Iterator
from itertools import count

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from dialogue_server.api.openai.chat.ask import Ask
from dialogue_server.api.openai.chat.exchange import Exchange, Piece
from dialogue_server.api.openai.errors import Failure
from dialogue_server.api.openai.prompting import call_item, flat
from dialogue_server.api.openai.responses.request import ResponsesRequest, response_id
from dialogue_server.api.openai.shared import MODEL, Json, new_id, tokens_in
from dialogue_server.api.openai.transport import MAY_STREAM, NamingMistakes, server_sent
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.conversation.records import Turn

router = APIRouter(route_class=NamingMistakes)


@router.post("/v1/responses", responses=MAY_STREAM)
async def respond(service: LoadedService, exchange: Exchange, body: ResponsesRequest) -> Response:
    """OpenAI's Responses. Affect, causes and behaviour are in the field `empathos`."""
    first, later = await exchange.begin(ask := body.as_ask())
    answer = _Answer(service, body, ask, exchange, first[1])
    if not body.stream:
        return JSONResponse(answer.whole(*first), headers=exchange.headers)
    return server_sent(answer.events(first, later), exchange.headers, answer.failed)


class _Answer:
    def __init__(
        self,
        service: Service,
        body: ResponsesRequest,
        ask: Ask,
        exchange: Exchange,
        turn: Turn | None,
    ) -> None:
        self._service, self._exchange, self._numbers = service, exchange, count()
        self._item_id, session_id = new_id("msg_"), exchange.session_id
        self._head = {
            "id": response_id(session_id, turn.index) if session_id and turn else new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "model": MODEL,
            "status": "in_progress",
            "output": [],
            "error": None,
            "incomplete_details": None,
            "instructions": ask.prompt.instructions,
            "metadata": body.metadata or {},
            "previous_response_id": body.previous_response_id,
            "parallel_tool_calls": True,
            "tool_choice": "none" if ask.directions.tools == () else "auto",
            "tools": [flat(tool) for tool in ask.prompt.tools or ()],
            "empathos": exchange.extra(turn),
        }

    def whole(self, text: str, turn: Turn | None) -> Json:
        calls = [call_item(call) for call in (turn.tool_calls if turn else [])]
        asked, answered = tokens_in(self._service.engine, turn)
        return self._head | {
            "status": "completed",
            "output": [self._message(text)] * bool(text or not calls) + calls,
            "usage": {
                "input_tokens": asked,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": answered,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": asked + answered,
            },
        }

    async def events(self, first: Piece, later: AsyncIterator[Piece]) -> AsyncIterator[Json | str]:
        text, turn = first
        yield self._event("created", response=self._head)
        yield self._event("in_progress", response=self._head)
        if text or not (turn and turn.tool_calls):
            begun = self._message("") | {"status": "in_progress", "content": []}
            yield self._event("output_item.added", output_index=0, item=begun)
            yield self._of_text("content_part.added", part=_part(""))
            yield self._of_text("output_text.delta", delta=text, logprobs=[])
        async for clause, _ in later:
            text += f" {clause}"
            yield self._of_text("output_text.delta", delta=f" {clause}", logprobs=[])
        whole = self.whole(text, self._exchange.turn)
        for number, item in enumerate(whole["output"]):
            for event in self._ending(number, item):
                yield event
        yield self._event("completed", response=whole)

    def failed(self, failure: Failure) -> Json:
        error = {"code": "server_error", "message": failure.message}
        return self._event("failed", response=self._head | {"status": "failed", "error": error})

    def _ending(self, number: int, item: Json) -> Iterator[Json]:
        if item["type"] == "message":
            (part,) = item["content"]
            yield self._of_text("output_text.done", text=part["text"], logprobs=[])
            yield self._of_text("content_part.done", part=part)
        else:
            begun = item | {"status": "in_progress", "arguments": ""}
            yield self._event("output_item.added", output_index=number, item=begun)
            address, arguments = {"output_index": number, "item_id": item["id"]}, item["arguments"]
            yield self._event("function_call_arguments.delta", **address, delta=arguments)
            yield self._event("function_call_arguments.done", **address, arguments=arguments)
        yield self._event("output_item.done", output_index=number, item=item)

    def _message(self, text: str) -> Json:
        kind = {"type": "message", "role": "assistant", "status": "completed"}
        return {"id": self._item_id, **kind, "content": [_part(text)]}

    def _of_text(self, kind: str, **fields: object) -> Json:
        return self._event(kind, item_id=self._item_id, output_index=0, content_index=0, **fields)

    def _event(self, kind: str, **fields: object) -> Json:
        return {"type": f"response.{kind}", "sequence_number": next(self._numbers), **fields}


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}
