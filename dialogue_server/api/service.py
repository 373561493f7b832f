"""The engine as the event loop sees it: models on their own threads, turns in order."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar
from weakref import WeakValueDictionary

from fastapi import Depends, HTTPException
from fastapi.requests import HTTPConnection

from audio_affect.synthesis import Synthesiser
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.reply import read_ahead

Result = TypeVar("Result")


class Service:
    def __init__(self, engine: Engine, synthesiser: Synthesiser) -> None:
        self.engine, self._synthesiser = engine, synthesiser
        # One thread: each model already uses every core.
        self._models = ThreadPoolExecutor(1, "models")
        # Its own, so that a long text to speak holds up nobody's turn.
        self._speech = ThreadPoolExecutor(1, "speech")
        self._turn_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._models.submit(work))

    async def speak(self, text: str, rate: float) -> bytes:
        return await asyncio.wrap_future(self._speech.submit(self._synthesiser.wav, text, rate))

    def turn_lock(self, session_id: str) -> asyncio.Lock:
        """Held for a whole turn, so that two sent at once to one conversation never mix."""
        return self._turn_locks.setdefault(session_id, asyncio.Lock())

    def read_ahead(self, session_id: str) -> None:
        """Nobody waits for this. If it fails, the next turn does the reading itself."""
        self._models.submit(read_ahead, self.engine, session_id)


async def _loaded_service(connection: HTTPConnection) -> Service:
    service: Service | None = connection.app.state.service
    if service is None:
        raise HTTPException(503, "The models are still loading.", {"Retry-After": "2"})
    return service


LoadedService = Annotated[Service, Depends(_loaded_service)]
