"""Every refusal becomes JSON with a `detail` that names the cause."""

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from audio_affect.sound import AudioTooLongError, NotAudioError
from dialogue_server.conversation.errors import (
    ConflictError,
    NotFoundError,
    RefusedError,
    TooLargeError,
)
from dialogue_server.store.database import StorageError

FAULT = "The server failed on this request. Its log has the cause."

# The first that fits is taken.
_STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    StorageError: 507,
    TooLargeError: 413,
    AudioTooLongError: 413,
    NotAudioError: 415,
    RefusedError: 422,
    ValidationError: 422,
    RequestValidationError: 422,
}


def describe(error: Exception) -> str:
    if isinstance(error, ValidationError | RequestValidationError):
        places = ((".".join(map(str, e["loc"])) or "body", e["msg"]) for e in error.errors())
        return "; ".join(f"{place}: {message}" for place, message in places)
    return str(error)


def answer_problems(app: FastAPI, max_megabytes: float) -> None:
    async def refuse(_request: Request, error: Exception) -> JSONResponse:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return JSONResponse({"detail": describe(error)}, status)

    async def fail(_request: Request, _error: Exception) -> JSONResponse:
        return JSONResponse({"detail": FAULT}, 500)

    for kind in _STATUSES:
        app.add_exception_handler(kind, refuse)
    app.add_exception_handler(Exception, fail)
    app.add_middleware(_BodyLimit, max_megabytes=max_megabytes)


class _BodyLimit:
    def __init__(self, app: ASGIApp, max_megabytes: float) -> None:
        self._app, self._max_megabytes = app, max_megabytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            self._check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            self._check(received)
            return message

        await self._app(scope, counted if scope["type"] == "http" else receive, send)

    def _check(self, size: int) -> None:
        if size > self._max_megabytes * 1e6:
            limit = f"{self._max_megabytes:g} MB"
            raise HTTPException(413, f"The request is larger than the limit of {limit}.")
