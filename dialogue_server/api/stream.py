"""The WebSocket: carries messages to and from a `TurnManager`, and runs its jobs."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from dialogue_server.api.live.awaited import AwaitedTurns
from dialogue_server.api.problems import FAULT, describe
from dialogue_server.api.service import BusyError, LoadedService, Service
from dialogue_server.conversation.directing.leave import ends_it
from dialogue_server.conversation.directing.timers import Timers
from dialogue_server.conversation.errors import ConflictError, RefusedError, UnknownSessionError
from dialogue_server.conversation.events import (
    Cue,
    Down,
    Error,
    Felt,
    Proposed,
    Role,
    Say,
    ToolCalls,
    ToolResults,
    TurnDone,
    Up,
)
from dialogue_server.conversation.greeting import introduction
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.settings import LONGEST_SILENCE_MS, SHORTEST_SILENCE_MS
from dialogue_server.store.database import StorageError
from dialogue_server.store.errors import EndedError

log = logging.getLogger(__name__)
router = APIRouter()
Result = TypeVar("Result")

MAX_FRAME_BYTES = 4_000_000  # two minutes of audio
UNKNOWN_SESSION, _REPLACED, ENDED, TRY_LATER = 4404, 4409, 4410, 1013
_TICK_SECONDS = 0.2
_GREETING_SECONDS = 2.0  # that the person's words may wait for it
_RESUMED_TURNS = 8  # in which a call may still wait
_SEND_SECONDS = 10  # a client that takes nothing for this long has gone
_UP: TypeAdapter[Up] = TypeAdapter(Up)


@router.websocket("/v1/sessions/{session_id}/stream")
async def stream(
    service: LoadedService,
    session_id: str,
    socket: WebSocket,
    silence_ms: Annotated[int | None, Query(ge=SHORTEST_SILENCE_MS, le=LONGEST_SILENCE_MS)] = None,
    resume: bool = False,
) -> None:
    manager = TurnManager(service.engine, session_id, silence_ms, reports=resume)
    await Stream(service, session_id, socket, manager).serve(silence_ms, resume)


class Stream:
    """Speaks our own protocol. A subclass speaks another by what it takes and sends."""

    times_tools_out = True

    def __init__(
        self, service: Service, session_id: str, socket: WebSocket, manager: TurnManager
    ) -> None:
        self._service, self.session_id, self._socket = service, session_id, socket
        self.manager = manager
        self._stirred, self._over = asyncio.Event(), asyncio.Event()
        self._sending = asyncio.Lock()
        self._lock: asyncio.Lock | None = None
        self._connected = self._gestures = True
        self._farewell: tuple[str, int] | None = None
        self._timers = Timers(service.engine, self.times_tools_out)
        self._session: Session | None = None
        self._awaited = AwaitedTurns()
        self._greeting: asyncio.Task[None] | None = None
        self._resumes = self._has_begun = False

    async def serve(self, silence_ms: int | None, resume: bool) -> None:
        service, session_id, socket = self._service, self.session_id, self._socket
        streams: set[Stream] = socket.app.state.streams
        self._resumes = resume
        try:
            with service.conversation(session_id, admitted=service.needs_care(session_id)):
                for older in [s for s in streams if resume and s.session_id == session_id]:
                    await older.close("Another stream has resumed this conversation.", _REPLACED)
                await self._accept()
                streams.add(self)
                await self._run(silence_ms)
        except BusyError as refusal:
            await self._accept()
            await self.refuse(refusal.detail, TRY_LATER)
        finally:
            streams.discard(self)
            if not service.is_present(session_id):
                service.engine.release(session_id)

    async def _run(self, silence_ms: int | None) -> None:
        helpers = []
        try:
            session = await run_in_threadpool(self._hold)
            with self._service.live.streaming(session):
                await self.adopt(session)
                with suppress(StorageError):  # the turns report it, and an alarm needs neither
                    if silence_ms := (session.pace and session.pace.silence_ms) or silence_ms:
                        await self._log_silence(silence_ms)
                    await self.greet()
                helpers = [asyncio.create_task(helper) for helper in self._helpers()]
                await self._work()
        except StorageError as error:
            await self.refuse(str(error), TRY_LATER)
        except EndedError as error:
            await self.refuse(str(error), ENDED)
        except UnknownSessionError as error:
            await self.refuse(str(error), UNKNOWN_SESSION)
        finally:
            for helper in helpers:
                helper.cancel()
            self._unlock()
            self._over.set()
            self._awaited.close()
        if self._farewell:
            await self.refuse(*self._farewell)

    async def adopt(self, session: Session) -> None:
        """Follow its mode and condition from now on."""
        self._gestures = session.switches.gestures
        before, self._session = self._session, self._service.engine.with_persona(session)
        if session.pace and session.pace.silence_ms:
            self.manager.microphone.set_silence(session.pace.silence_ms)
        role = _role_in(self._session)
        changed: list[Down] = [role] if before and _role_in(before) != role else []
        await self.pass_on(changed + self.manager.reconsider())

    async def greet(self) -> None:
        """A client that resumes says the persona's greeting itself, when somebody comes."""
        session = self._session
        has_words = bool(session and session.persona and session.persona.greeting)
        introduces = has_words and not self._resumes
        if introduces or (session and session.participant):
            self._greeting = asyncio.create_task(self._greet(introduces))
            await asyncio.wait([self._greeting], timeout=_GREETING_SECONDS)

    async def _greet(self, introduces: bool) -> None:
        with suppress(StorageError, UnknownSessionError):  # the turns report these
            line = await self._service.greeting(self.session_id, introduces)
            if line and self._connected and not self._has_begun:
                await self.pass_on(self.manager.announce(line))

    async def pass_on(self, events: list[Down]) -> None:
        """Call it after anything is done to the `manager`, with what that gave."""
        self._stirred.set()
        await self._send(self._noted(events))

    async def take(self, utterance: Utterance) -> Turn:
        """A request's turn, which the robot says like any other."""
        pending = PendingTurn.whole(utterance, self._service.engine.clock())
        if not self._connected or self.manager.submit(pending):
            raise ConflictError("The robot's stream is closing, or has too many turns waiting.")
        future = self._awaited.expect(pending)
        await self.pass_on([])
        return await future

    async def close(self, detail: str, code: int) -> None:
        self._farewell = detail, code
        self._leave()
        await self._over.wait()

    async def refuse(self, detail: str, code: int) -> None:
        with suppress(RuntimeError, WebSocketDisconnect):
            await self._socket.send_text(self._last_words(detail, code))
            await self._socket.close(code)

    def _hold(self) -> Session:
        """A conversation that is known here goes on without the database."""
        journal, hold = self._service.journal, partial(self._service.store.hold, self.session_id)
        if not (known := journal.remembered(self.session_id)):
            return journal.remember(hold())
        try:
            return journal.remember(journal.promptly(hold))
        except StorageError:
            return known

    async def _promptly(self, work: Callable[..., Result], *arguments: object) -> Result:
        promptly = self._service.journal.promptly
        return await run_in_threadpool(promptly, partial(work, self.session_id, *arguments))

    async def _accept(self) -> None:
        await self._socket.accept()

    def _helpers(self) -> list[Coroutine[None, None, None]]:
        return [self._read(), self._tick(), self._keep_time()]

    def _last_words(self, detail: str, code: int) -> str:
        return Error(detail=detail).model_dump_json()

    async def _log_silence(self, silence_ms: int) -> None:
        """The one setting that a turn's `setup` cannot know."""
        log_action = self._service.store.reviews.log_action
        await self._promptly(log_action, "silence_ms", str(silence_ms))

    async def _work(self) -> None:
        while True:
            self._stirred.clear()
            if job := self.manager.next_job():
                if not self._lock:
                    lock = self._service.turn_lock(self.session_id)
                    await lock.acquire()
                    self._lock = lock
                outcome = asyncio.ensure_future(self._service.run(job))
                await asyncio.wait([outcome])
                await self._send(self._noted(self._finish(outcome)))
            elif not self._connected:
                return
            if not self.manager.engaged:
                self._unlock()
            if not job:
                await self._stirred.wait()

    def _finish(self, outcome: "asyncio.Future[object]") -> list[Down]:
        try:
            return self.manager.finish(outcome.result)
        except UnknownSessionError:
            raise
        except Exception as error:
            self._awaited.fail(error)
            if isinstance(error, RefusedError | StorageError):
                return [Error(detail=str(error))]
            log.exception("A turn failed")
            return [Error(detail=FAULT)]

    def _noted(self, events: list[Down]) -> list[Down]:
        """The same events, with a turn's calls before it."""
        noted: list[Down] = []
        for event in events:
            self._has_begun |= isinstance(event, Felt | Say)
            if isinstance(event, TurnDone):
                if self._timers.note(turn := event.turn):
                    noted.append(ToolCalls(turn=turn.index, calls=turn.tool_calls))
                self._awaited.note(turn)
                if turn.farewell:
                    self._service.remembering.soon(self.session_id)
            noted.append(event)
        return noted

    def _submit(self, utterance: Utterance) -> list[Down]:
        return self.manager.submit(PendingTurn.whole(utterance, self._service.engine.clock()))

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    async def _read(self) -> None:
        try:
            while (message := await self._socket.receive())["type"] != "websocket.disconnect":
                if self._connected:
                    await self._take(message)
        finally:
            self._leave()

    async def _take(self, message: Message) -> None:
        if message.get("bytes") is not None:
            self._service.live.hear_audio(self.session_id)
            events = self.manager.receive(message["bytes"])
        else:
            try:
                up = _UP.validate_json(message["text"])
            except ValidationError as error:
                events = [Error(detail=describe(error))]
            else:
                if isinstance(up, ToolResults):
                    events = self._submit(Utterance(results=tuple(up.results)))
                else:
                    events = self.manager.receive(up)
        await self.pass_on(events)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            await self.pass_on(self.manager.tick())

    async def _keep_time(self) -> None:
        """From where any earlier stream left off."""
        service, timers = self._service, self._timers
        with suppress(StorageError, UnknownSessionError):  # the turns report these
            earlier = await run_in_threadpool(service.journal.load, self.session_id, _RESUMED_TURNS)
            for turn in earlier.turns:
                timers.note(turn)
        while self._connected and (session := self._session):
            if utterance := timers.tick(self.manager.at_rest, session.is_silent):
                await self.pass_on(self._submit(utterance))
            if timers.parting and ends_it(timers.parting, session):
                with suppress(StorageError, UnknownSessionError):
                    await self._part(timers.parting)
            await asyncio.sleep(_TICK_SECONDS)

    async def _part(self, farewell: Turn) -> None:
        """The robot has taken its leave, and been heard out."""
        await self._service.end(self.session_id)
        self._farewell = "The robot has said goodbye.", ENDED
        self._leave()

    def _leave(self) -> None:
        self._connected = False
        self.manager.leave()
        self._stirred.set()

    async def _send(self, events: list[Down]) -> None:
        self._service.live.publish(self.session_id, events)
        withheld = Proposed if self._gestures else Proposed | Cue  # a cue is a nod or a glance
        await self._write([e.model_dump_json() for e in events if not isinstance(e, withheld)])

    async def _write(self, frames: list[str]) -> None:
        if not frames or not self._connected:
            return
        try:
            async with asyncio.timeout(_SEND_SECONDS), self._sending:
                for frame in frames:
                    await self._socket.send_text(frame)
        except (RuntimeError, WebSocketDisconnect, TimeoutError):
            self._leave()


def _role_in(session: Session) -> Role:
    return Role(introduction=introduction(session), profile=session.switches.profile)
