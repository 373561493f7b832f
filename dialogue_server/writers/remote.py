"""A lab's own model, on any server that speaks OpenAI's Chat Completions."""

import asyncio
import logging
import re
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import closing
from itertools import groupby

import httpx
from pydantic import BaseModel

from dialogue_server.text import clauses_of
from dialogue_server.writers.instructions import CAUSE, INSTRUCTIONS, knowledge_in, plain
from dialogue_server.writers.protocol import Clauses, Request, Writer
from model_kit.jobs import result_aside

log = logging.getLogger(__name__)

_THINKING = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
_MOST_CHARACTERS = 20_000


class _Delta(BaseModel):
    content: str | None = None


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

        text = ""
        try:
            async for piece in self._pieces(request):
                if len(text := text + piece) > _MOST_CHARACTERS:
                    break
                add(clauses_of(_THINKING.sub("", text))[:-1])  # the last may go on
            add(clauses_of(_THINKING.sub("", text)))
            chain[-1].set_result(None)
        except Exception as error:
            chain[-1].set_exception(error)

    async def _pieces(self, request: Request) -> AsyncIterator[str]:
        body = {"model": self.name, "messages": messages_for(request), "stream": True}
        async with self._client.stream("POST", self._url, json=body) as response:
            async for line in response.raise_for_status().aiter_lines():
                field, _, data = line.partition(":")
                if field == "data" and data.strip() != "[DONE]":
                    for choice in _Chunk.model_validate_json(data).choices[:1]:
                        yield choice.delta.content or ""


def messages_for(request: Request) -> list[dict[str, str]]:
    script, lines = request.script, []

    def noted(said: str, note: str) -> str:
        if script.private:  # a cause could quote one of those turns
            note = note.partition(CAUSE)[0].rstrip(", ")
        return f"{plain(said)} [{note}]" if note else plain(said)

    for number, (said, reply) in enumerate(script.exchanges, script.forgotten):
        if number not in script.private:
            lines += [
                ("user", noted(said, script.notes.get(number, ""))),
                ("assistant", plain(reply)),
            ]
    lines.append(("user", noted(request.said, request.note)))
    # Some chat templates insist that the user begins, and that the roles alternate.
    runs = groupby((line for line in lines if line[1]), key=lambda line: line[0])
    talk = [{"role": role, "content": " ".join(text for _, text in run)} for role, run in runs]
    known = map(plain, [f"Your name is {script.robot_name}.", *knowledge_in(script)])
    system = {"role": "system", "content": "\n".join([INSTRUCTIONS, *known])}
    return [system, *talk[talk[0]["role"] != "user" :]]
