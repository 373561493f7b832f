"""The WebSocket /v1/realtime: a `Stream` that speaks through a `Translator`."""

import asyncio
import json
import logging
from collections.abc import Coroutine
from contextlib import suppress

from fastapi import APIRouter, WebSocket
from starlette.types import Message

from dialogue_server.api.openai.errors import failure_of
from dialogue_server.api.openai.realtime.outbox import error_event
from dialogue_server.api.openai.realtime.speaker import FAILED
from dialogue_server.api.openai.realtime.translator import Translator
from dialogue_server.api.openai.shared import MODEL, SESSION_HEADER, Sessions, spoken
from dialogue_server.api.problems import FAULT
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.api.stream import TRY_LATER, Stream
from dialogue_server.conversation.errors import UnknownSessionError
from dialogue_server.conversation.events import Down, Error
from dialogue_server.conversation.records import Session
from dialogue_server.store.database import StorageError

log = logging.getLogger(__name__)
router = APIRouter()

_RESTARTING = 1012


@router.websocket("/v1/realtime")
async def realtime(
    service: LoadedService, sessions: Sessions, socket: WebSocket, model: str = MODEL
) -> None:
    session = await sessions.named() or await sessions.new()
    stream = RealtimeStream(service, session.id, socket, [] if model == MODEL else ["model"])
    await stream.serve(None, resume=True)


class RealtimeStream(Stream):
    def __init__(
        self, service: Service, session_id: str, socket: WebSocket, ignored: list[str]
    ) -> None:
        self._translator = Translator(service.engine, session_id)
        super().__init__(service, session_id, socket, self._translator.manager)
        self._translator.open(ignored)
        self._unvoiced = asyncio.Event()

    async def adopt(self, session: Session) -> None:
        self._translator.may_open &= session.mode == "automatic"
        await super().adopt(session)

    def _headers(self) -> list[tuple[bytes, bytes]]:
        return [(SESSION_HEADER.lower().encode(), self.session_id.encode())]

    def _helpers(self) -> list[Coroutine[None, None, None]]:
        return [*super()._helpers(), self._voice()]

    def _last_words(self, detail: str, code: int) -> str:
        status = 503 if code in (TRY_LATER, _RESTARTING) else 400
        return json.dumps(error_event(failure_of(status, detail)))

    def _leave(self) -> None:
        self._translator.speaker.cancel("client_cancelled")  # so that the record is what was sent
        super()._leave()

    async def _take(self, message: Message) -> None:
        translator = self._translator
        silence_ms, appended = translator.silence_ms, translator.appended
        await self.pass_on(translator.receive(message.get("text") or message.get("bytes") or ""))
        if translator.appended != appended:
            self._service.live.hear_audio(self.session_id)
        if translator.silence_ms != silence_ms:
            with suppress(StorageError, UnknownSessionError):  # the next turn reports these
                await self._log_silence(translator.silence_ms)

    async def _send(self, events: list[Down]) -> None:
        self._service.live.publish(self.session_id, self._translator.review(events))
        if self._translator.speaker.to_voice:
            self._unvoiced.set()
        await self._write([json.dumps(event) for event in self._translator.outbox.take()])

    async def _voice(self) -> None:
        speaker = self._translator.speaker
        while await self._unvoiced.wait():
            self._unvoiced.clear()
            if not (response := speaker.to_voice):
                continue
            assert response.turn
            voice = response.turn.behaviour.voice
            voice = voice.model_copy(update={"rate": voice.rate * self._translator.speed})
            events: list[Down] = []
            try:
                due = (self._service.engine.clock() + speaker.free_at) / 2
                speaker.play(response, await spoken(self._service, response.unsaid[0], voice, due))
            except Exception:
                log.exception("The voice failed")
                events = speaker.stop(response, len(response.clauses), "failed", error=FAILED)
                events.append(Error(detail=FAULT))
            await self.pass_on(events)
