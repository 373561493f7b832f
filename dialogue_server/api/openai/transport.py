"""How OpenAI's HTTP routes refuse, stream, and give up on a client that has gone."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from dialogue_server.api.openai.errors import Failure, MistakeError, Refusal, failure_of, mistake_in
from dialogue_server.api.openai.shared import Json
from dialogue_server.api.problems import FAULT, describe, status_of
from dialogue_server.api.service import Service
from model_kit.jobs import AbandonedError, Job

log = logging.getLogger(__name__)
Result = TypeVar("Result")

PATIENCE_SECONDS = 0.5  # a whole answer should not hold up a live robot's first clause
MAY_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


class NamingMistakes(APIRoute):
    """OpenAI answers a bad option with 400, and names it in `param`."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[None, None, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                return await handler(request)
            except RequestValidationError as error:
                mistake = mistake_in(error)
            except MistakeError as error:
                mistake = error.failure
            return JSONResponse(Refusal(detail=mistake.message, error=mistake).model_dump(), 400)

        return handle


def server_sent(
    events: AsyncIterator[Json | str],
    headers: Mapping[str, str],
    failed: Callable[[Failure], Json] = lambda failure: {"error": failure.model_dump()},
) -> StreamingResponse:
    """The status has gone out by the time of a failure, so that becomes the last event."""

    async def lines() -> AsyncIterator[str]:
        try:
            async for event in events:
                yield _line(event)
        except Exception as error:
            if not (status := status_of(error)):
                log.exception("A turn failed")
            yield _line(failed(failure_of(status or 500, describe(error) if status else FAULT)))

    return StreamingResponse(lines(), 200, {**headers, **_UNBUFFERED}, "text/event-stream")


async def unless_hung_up(
    service: Service, request: Request, session_id: str | None, job: Job[Result]
) -> Result:
    """It runs in the conversation's turn."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        job.abandoned = True

    watcher = asyncio.create_task(watch())
    try:
        async with service.turn_lock(session_id):
            return await service.run(job)
    except AbandonedError as error:
        raise ClientDisconnect from error
    finally:
        watcher.cancel()


def _line(event: Json | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
