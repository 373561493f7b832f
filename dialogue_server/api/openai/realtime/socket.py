"""The WebSocket /v1/realtime: a `Stream` that speaks through a `Translator`."""

import asyncio
import json
import logging
from collections.abc import Coroutine
from contextlib import suppress

from fastapi import APIRouter, WebSocket
from starlette.types import Message
from starlette.websockets import WebSocketState

from dialogue_server.api.openai.errors import failure_of
from dialogue_server.api.openai.prompting import Prompt
from dialogue_server.api.openai.realtime.outbox import error_event
from dialogue_server.api.openai.realtime.translator import Translator
from dialogue_server.api.openai.shared import SESSION_HEADER, Sessions, set_persona, spoken
from dialogue_server.api.problems import FAULT, REFUSALS, describe
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.api.stream import TRY_LATER, Stream
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import Down, Error
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.store.database import StorageError

log = logging.getLogger(__name__)
router = APIRouter()

_RESTARTING = 1012


@router.websocket("/v1/realtime")
async def realtime(
    service: LoadedService, sessions: Sessions, socket: WebSocket, model: str | None = None
) -> None:
    translator = Translator(service.engine, await sessions.named() or await sessions.new(), model)
    while True:
        # A client that names a session can move to no other, so only that client ends it.
        stream = RealtimeStream(service, socket, translator, may_part=not sessions.names_one)
        await stream.serve(None, resume=True)
        if not stream.has_parted:
            return
        try:
            await service.end(stream.session_id)
            translator.move_to(await sessions.new(translator.options.prompt.changes(None)))
        except REFUSALS as error:
            return await stream.refuse(describe(error), TRY_LATER)


class RealtimeStream(Stream):
    """One conversation of a connection."""

    times_tools_out = False

    def __init__(
        self, service: Service, socket: WebSocket, translator: Translator, may_part: bool
    ) -> None:
        super().__init__(service, translator.session.id, socket, translator.manager)
        self._translator, self._may_part, self.has_parted = translator, may_part, False
        self._laid: Prompt | None = None  # on the session's persona
        self._unvoiced = asyncio.Event()

    async def adopt(self, session: Session) -> None:
        self._translator.session, self._laid = session, None
        await super().adopt(session)

    async def _accept(self) -> None:
        if self._socket.application_state is WebSocketState.CONNECTING:
            header = SESSION_HEADER.lower().encode(), self.session_id.encode()
            await self._socket.accept(headers=[header])

    async def _part(self, farewell: Turn) -> None:
        if self._may_part:
            self.has_parted = True
            self._leave()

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
        options, appended = translator.options, translator.appended
        silence_ms = options.silence_ms
        events = translator.receive(message.get("text") or message.get("bytes") or "")
        if translator.appended != appended:
            self._service.live.hear_audio(self.session_id)
        with suppress(StorageError, RefusedError):  # the next turn reports these
            if options.prompt != self._laid:
                await self._lay(options.prompt)
            if options.silence_ms != silence_ms:
                await self._log_silence(options.silence_ms)
        await self.pass_on(events)

    async def _lay(self, prompt: Prompt) -> None:
        self._laid, persona = prompt, prompt.changes(self._translator.session)
        if persona and (session := await set_persona(self._service, self.session_id, persona)):
            await self.adopt(session)
            self._laid = prompt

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
            voice = voice.model_copy(update={"rate": voice.rate * self._translator.options.speed})
            events: list[Down] = []
            try:
                due = (self._service.engine.clock() + speaker.free_at) / 2
                speaker.play(response, await spoken(self._service, response.unsaid[0], voice, due))
            except Exception:
                log.exception("The voice failed")
                events = speaker.fail(response)
                self._service.live.publish(self.session_id, [Error(detail=FAULT)])
            await self.pass_on(events)
