"""Every refusal becomes JSON with a `detail` that names the cause."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import Scope

from audio_affect.sound import AudioTooLongError, NotAudioError
from dialogue_server.api.openai.errors import OPENAI_PATHS, failure_of
from dialogue_server.conversation.errors import (
    ConflictError,
    NotFoundError,
    RefusedError,
    TooLargeError,
)
from dialogue_server.store.database import StorageError

FAULT = "The server failed on this request. Its log has the cause."
CLIENT_GONE = 499
_MOST_MISTAKES, _LONGEST_MISTAKE = 5, 300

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
    ClientDisconnect: CLIENT_GONE,
}
REFUSALS: tuple[type[Exception], ...] = (HTTPException, *_STATUSES)


def describe(error: Exception) -> str:
    if isinstance(error, ValidationError | RequestValidationError):
        mistakes = error.errors()[:_MOST_MISTAKES]
        locations = ((".".join(map(str, e["loc"])) or "body", e["msg"]) for e in mistakes)
        return "; ".join(
            f"{location}: {message}"[:_LONGEST_MISTAKE] for location, message in locations
        )
    return error.detail if isinstance(error, HTTPException) else str(error)


def status_of(error: Exception) -> int | None:
    """None for a fault of the server's own."""
    if isinstance(error, HTTPException):
        return error.status_code
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)


def is_openais(scope: Scope) -> bool:
    return bool(scope["path"].startswith(OPENAI_PATHS))


def problem(
    connection: HTTPConnection, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    """Every refusal and fault is answered from here, a WebSocket's handshake too."""
    body: dict[str, object] = {"detail": detail}
    if is_openais(connection.scope):
        body["error"] = failure_of(status, detail).model_dump()
    return JSONResponse(body, status, headers)


def refusal(connection: HTTPConnection, error: Exception) -> JSONResponse:
    headers = error.headers if isinstance(error, HTTPException) else None
    return problem(connection, status_of(error) or 500, describe(error), headers)


@contextmanager
def database_needed() -> Iterator[None]:
    """For a caller who is not yet known, and so is not told the database's own complaint."""
    try:
        yield
    except StorageError as error:
        raise HTTPException(503, "The database does not answer.", {"Retry-After": "2"}) from error


def answer_problems(app: FastAPI) -> None:
    async def refuse(connection: HTTPConnection, error: Exception) -> JSONResponse:
        return refusal(connection, error)

    for kind in REFUSALS:
        app.add_exception_handler(kind, refuse)
