"""A lab's own model, on any server that speaks OpenAI's Chat Completions."""

import asyncio
import json
import logging
import re
import threading
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import Future
from contextlib import closing

import httpx
from pydantic import BaseModel, TypeAdapter

from dialogue_server.persona.tools import Tool, ToolCall
from dialogue_server.text import clauses_of
from dialogue_server.writers.messages import body_for
from dialogue_server.writers.protocol import Clauses, Request, Writer
from model_kit.jobs import result_aside

log = logging.getLogger(__name__)

_THINKING = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
_OBJECT = TypeAdapter(dict[str, object])
_MOST_CHARACTERS, _MOST_CALL_PIECES = 20_000, 2000


class _Function(BaseModel):
    name: str | None = None
    arguments: str | None = None


class _CallPiece(BaseModel):
    index: int = 0
    function: _Function = _Function()


class _Delta(BaseModel):
    content: str | None = None
    tool_calls: list[_CallPiece] | None = None


class _Choice(BaseModel):
    delta: _Delta = _Delta()


class _Chunk(BaseModel):
    choices: list[_Choice]  # an error in mid-stream has none, and so fails


class RemoteWriter(Writer):
    """While it waits for the server, other conversations have the processor."""

    outside = True

    def __init__(
        self, url: str, model: str, key: str | None, seconds: float, fallback: Writer
    ) -> None:
        self.name, self._seconds, self._fallback = model, seconds, fallback
        base = url.rstrip("/").removesuffix("/chat/completions")
        self._url = f"{base if httpx.URL(base).path != '/' else f'{base}/v1'}/chat/completions"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx.AsyncClient(headers=headers, timeout=None)
        # On an event loop, since only there can a read that is under way be cancelled.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="writer", daemon=True).start()

    def write(self, request: Request) -> Clauses:
        written = False
        try:
            with closing(self._ask(request)) as clauses:
                for clause in clauses:
                    written = True
                    yield clause
            written |= bool(request.report.calls)
            cause = "" if written else "it wrote nothing"
        except httpx.HTTPStatusError as error:
            cause = f"status {error.response.status_code}"
        except (httpx.HTTPError, TimeoutError, ValueError) as error:
            cause = type(error).__name__  # its message could quote the key or the person
        if cause:
            log.warning("The outside writer failed (%s): check --writer and --writer-model", cause)
        if not written:
            request.report.writer = self._fallback.name
            yield from self._fallback.write(request)

    def _ask(self, request: Request) -> Clauses:
        chain: list[Future[str | None]] = [Future()]  # of its clauses, and then None
        stream = asyncio.run_coroutine_threadsafe(self._fill(request, chain), self._loop)
        try:
            for link in chain:
                if (clause := result_aside(link, self._seconds)) is None:
                    return
                yield clause
        finally:
            stream.cancel()

    async def _fill(self, request: Request, chain: list[Future[str | None]]) -> None:
        def add(clauses: list[str]) -> None:
            for clause in clauses[len(chain) - 1 :]:
                chain.append(Future())
                chain[-2].set_result(clause)

        text, pieces = "", list[_CallPiece]()
        try:
            async for delta in self._deltas(request):
                text, pieces = text + (delta.content or ""), pieces + (delta.tool_calls or [])
                if len(text) > _MOST_CHARACTERS or len(pieces) > _MOST_CALL_PIECES:
                    break
                add(clauses_of(_THINKING.sub("", text))[:-1])  # the last may go on
            request.report.calls += _calls_in(pieces, request.tools)
            add(clauses_of(_THINKING.sub("", text)))
            chain[-1].set_result(None)
        except Exception as error:
            chain[-1].set_exception(error)

    async def _deltas(self, request: Request) -> AsyncIterator[_Delta]:
        body = {"model": self.name, "stream": True, **body_for(request)}
        async with self._client.stream("POST", self._url, json=body) as response:
            async for line in response.raise_for_status().aiter_lines():
                field, _, data = line.partition(":")
                if field == "data" and data.strip() != "[DONE]":
                    for choice in _Chunk.model_validate_json(data).choices[:1]:
                        yield choice.delta


def _calls_in(pieces: list[_CallPiece], tools: Sequence[Tool]) -> list[ToolCall]:
    """Of the tools on offer. Arguments that are no JSON object raise ValueError."""
    calls = []
    for index in dict.fromkeys(piece.index for piece in pieces):
        parts = [piece.function for piece in pieces if piece.index == index]
        name = "".join(part.name or "" for part in parts)
        arguments = _OBJECT.validate_json("".join(part.arguments or "" for part in parts) or "{}")
        if any(tool.function.name == name for tool in tools):
            calls.append(ToolCall(name=name, arguments=json.dumps(arguments)))
    return calls
