"""One request's turn, from finding its conversation to storing its reply."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from dialogue_server.api.openai.chat.history import as_heard, exchanges_in, last_run, utterance_of
from dialogue_server.api.openai.chat.request import ChatRequest
from dialogue_server.api.openai.chat.threads import Thread, Threads, marks_of
from dialogue_server.api.openai.shared import OPENING, Sessions
from dialogue_server.api.retries import answered, receipt_of, take_once
from dialogue_server.api.service import Service
from dialogue_server.conversation.errors import ConflictError, NoSpeechError, OvertakenError
from dialogue_server.conversation.events import Say, TurnDone
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.store.database import StorageError
from model_kit.jobs import AbandonedError, Job

_PATIENCE_SECONDS = 0.5  # a whole reply should not hold up a live robot's first clause


@dataclass
class _Plan:
    session: Session
    utterance: Utterance
    amended: Turn | None = None  # the last turn, if the caller heard less of it than is on record
    brought: list[Utterance] = field(default_factory=list)
    thread: Thread | None = None


class Exchange:
    """It runs in a task of its own, which ends tidily however the answer's reader ends."""

    session_id: str  # known by the first piece

    def __init__(
        self,
        service: Service,
        sessions: Sessions,
        request: Request,
        body: ChatRequest,
        key: str | None,
    ) -> None:
        self._service, self._sessions, self._request = service, sessions, request
        self._body, self._dialogue, self._key = body, body.dialogue, key
        self._threads: Threads = request.app.state.threads
        self._began = service.engine.clock()
        self._loop = asyncio.get_running_loop()
        self._pieces: asyncio.Queue[tuple[str, Turn] | None] = asyncio.Queue()
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(self._end)

    async def turn(self) -> Turn:
        return await asyncio.shield(self._task)

    async def pieces(self) -> AsyncIterator[tuple[str, Turn]]:
        """Each clause with the turn so far; or, if none was streamed, the whole reply."""
        streamed = False
        while piece := await self._pieces.get():
            streamed = True
            yield piece
        turn = await self.turn()
        if not streamed:
            yield turn.reply, turn

    def _end(self, task: "asyncio.Task[Turn]") -> None:
        if not task.cancelled():
            task.exception()  # a reader that has gone will not ask for it
        self._pieces.put_nowait(None)

    async def _run(self) -> Turn:
        service = self._service
        with service.request():
            plan = await self._plan()
            self.session_id, thread = plan.session.id, plan.thread
            try:
                turn = await self._take(plan)
                marks, owner = marks_of(self._dialogue), self._sessions.owner
                thread = thread or Thread(owner, plan.session.id, 0, [], None)
                thread.index, thread.marks, thread.key = turn.index, marks, self._key
            finally:
                if thread and not self._sessions.names_one:
                    self._threads.keep(thread)
        service.live.show(plan.session)
        service.live.publish(plan.session.id, [TurnDone(turn=turn)])
        service.read_ahead(plan.session.id)
        return turn

    async def _plan(self) -> _Plan:
        dialogue, store, settings = (
            self._dialogue,
            self._service.store,
            self._service.engine.settings,
        )
        asking, session = last_run(dialogue, "user"), await self._sessions.named()
        utterance = Utterance(line=OPENING)
        if dialogue:
            utterance = await run_in_threadpool(utterance_of, dialogue[asking:], settings)
        if session:
            if not dialogue and session.mode != "automatic":
                raise ConflictError(
                    "An operator directs this conversation: the robot may not open it."
                )
            if not dialogue and (greeting := await run_in_threadpool(store.greeting, session.id)):
                utterance = Utterance(line=greeting)
            echoes = dialogue[last_run(dialogue[:asking], "assistant") : asking]
            last = as_heard(session.turns[0], echoes) if echoes and session.turns else None
            return _Plan(session, utterance, last)
        if found := await self._threads.take(
            self._service.journal, self._sessions.owner, dialogue, self._key
        ):
            return _Plan(found.session, utterance, found.last, thread=found.thread)
        self._service.check_room()
        brought = await run_in_threadpool(exchanges_in, dialogue[:asking], settings)
        return _Plan(await self._sessions.new(), utterance, brought=brought)

    async def _take(self, plan: _Plan) -> Turn:
        service, session = self._service, plan.session
        job = Job(
            lambda: self._work(plan), self._began + (not self._body.stream) * _PATIENCE_SECONDS
        )

        async def watch() -> None:
            while (await self._request.receive())["type"] != "http.disconnect":
                pass
            job.abandoned = True

        watcher = asyncio.create_task(watch())
        try:
            with service.conversation(session.id, admitted=bool(session.turns)):
                async with service.turn_lock(session.id):
                    return await service.run(job)
        except AbandonedError as error:
            raise ClientDisconnect from error
        finally:
            watcher.cancel()

    def _work(self, plan: _Plan) -> Turn:
        service, engine, session_id = self._service, self._service.engine, plan.session.id
        receipt = receipt_of(self._key, plan.utterance)
        if stored := answered(service, session_id, receipt):
            return stored
        if plan.amended and plan.amended not in plan.session.turns:
            with suppress(OvertakenError, StorageError):  # the turn itself will report the second
                service.journal.save_turn(session_id, plan.amended)
        for earlier in plan.brought:
            with suppress(NoSpeechError):
                Reply(engine, session_id, earlier).complete()
        if not self._body.stream:
            return take_once(service, session_id, plan.utterance, self._key, since=self._began)
        reply = Reply(engine, session_id, replace(plan.utterance, receipt=receipt), self._began)
        try:
            while event := reply.prepare():
                if isinstance(event, Say):
                    reply.keep()
                    assert reply.turn
                    self._loop.call_soon_threadsafe(
                        self._pieces.put_nowait, (event.text, reply.turn)
                    )
        except AbandonedError:
            if not reply.clauses:
                raise
            return reply.cut_short(len(reply.clauses)).turn
        return reply.complete()
