"""Limits on a request's body: its size, the time that it takes, and the shape of its JSON."""

import asyncio
import json
import re
import time
from itertools import accumulate

from fastapi import HTTPException
from fastapi.requests import HTTPConnection
from pydantic_core import from_json
from starlette.types import Message, Receive

from dialogue_server.conversation.errors import RefusedError, TooLargeError

MAX_TEXT_MEGABYTES = 1
MAX_DEPTH, MAX_VALUES = 32, 50_000
STALL_SECONDS, BODY_SECONDS = 10, 120
_AUDIO_IN_JSON = ("/v1/chat/completions", "/v1/responses")


def limited_body(connection: HTTPConnection, receive: Receive, max_megabytes: float) -> Receive:
    """Nothing is read until the route asks, so a route can refuse before the body arrives."""
    media_type = connection.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "multipart/form-data" and connection.scope["path"] not in _AUDIO_IN_JSON:
        max_megabytes = min(max_megabytes, MAX_TEXT_MEGABYTES)
    body = _Body(receive, int(connection.headers.get("content-length", 0)), max_megabytes)
    return body.whole_json if media_type.endswith("json") or not media_type else body.piece


class _Body:
    def __init__(self, receive: Receive, declared: int, max_megabytes: float) -> None:
        self._receive, self._declared, self._max_megabytes = receive, declared, max_megabytes
        self._size, self._ended = 0, False
        self._deadline = time.monotonic() + BODY_SECONDS

    async def piece(self) -> Message:
        if self._ended:
            return await self._receive()
        self._check(self._declared)
        try:
            async with asyncio.timeout(min(STALL_SECONDS, self._deadline - time.monotonic())):
                message = await self._receive()
        except TimeoutError as error:
            detail = f"The body stalled for {STALL_SECONDS} s, or took over {BODY_SECONDS} s."
            raise HTTPException(408, detail, {"Connection": "close"}) from error
        self._size += len(message.get("body", b""))
        self._ended = not message.get("more_body")
        self._check(self._size)
        return message

    async def whole_json(self) -> Message:
        pieces = [message := await self.piece()]
        while not self._ended:
            pieces.append(message := await self.piece())
        body = b"".join(piece.get("body", b"") for piece in pieces)
        if message["type"] != "http.request" or not body:
            return message
        try:
            return {**message, "body": checked_json(body)}
        except RefusedError as error:  # FastAPI would hide any other kind of error
            status = 413 if isinstance(error, TooLargeError) else 422
            raise HTTPException(status, str(error)) from error

    def _check(self, size: int) -> None:
        if size > self._max_megabytes * 1e6:
            limit = f"{self._max_megabytes:g} MB"
            raise HTTPException(413, f"The request is larger than the limit of {limit}.")


def checked_json(text: bytes) -> bytes:
    """As UTF-8 with no byte-order mark. It is measured before any value is built."""
    try:
        text = text.decode(json.detect_encoding(text)).encode()
    except UnicodeError as error:
        raise RefusedError("The JSON is not valid UTF-8.") from error
    _check_shape(text)
    try:
        from_json(text, allow_inf_nan=False)
    except ValueError as error:
        halved = re.search("surrogate|end of hex escape", str(error))
        cause = f"a lone surrogate; {error}" if halved else error
        raise RefusedError(f"The JSON is not valid ({cause}).") from error
    return text


def _check_shape(text: bytes) -> None:
    too_many = TooLargeError(f"The JSON has more than the limit of {MAX_VALUES:,} values.")
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * MAX_VALUES:  # a value and its name
        raise too_many
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    marks = outside_strings.translate(None, bytes(set(range(256)) - set(b"[]{},")))
    steps = ((mark in b"[{") - (mark in b"]}") for mark in marks[: 3 * MAX_VALUES])
    if max(accumulate(steps), default=0) > MAX_DEPTH:
        raise RefusedError(f"The JSON is nested deeper than the limit of {MAX_DEPTH} levels.")
    if sum(map(marks.count, b"[{,")) > MAX_VALUES:
        raise too_many
