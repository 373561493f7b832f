"""One request's turn, from finding its conversation to storing its reply."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Header, Request

from dialogue_server.api.openai.chat.ask import Ask
from dialogue_server.api.openai.chat.placement import Placement, Placer
from dialogue_server.api.openai.chat.threads import Thread, Threads, marks_of
from dialogue_server.api.openai.shared import SESSION_HEADER, Json, Sessions, insight
from dialogue_server.api.openai.transport import PATIENCE_SECONDS, unless_hung_up
from dialogue_server.api.retries import IdempotencyKey, answered, receipt_of, take_once
from dialogue_server.api.service import LoadedService
from dialogue_server.conversation.directing.leave import ends_it
from dialogue_server.conversation.errors import NoSpeechError, OvertakenError
from dialogue_server.conversation.events import Say, TurnDone
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.tool_results import open_calls
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.store.database import StorageError
from model_kit.jobs import AbandonedError, Job

Piece = tuple[str, Turn | None]  # a clause, with the turn so far

_NOTHING = "{}"  # to a front end, no title and no tags


class _Exchange:
    """It runs in a task of its own, which ends tidily however the answer's reader ends."""

    def __init__(
        self,
        service: LoadedService,
        sessions: Sessions,
        request: Request,
        key: IdempotencyKey = None,
        task: Annotated[
            str,
            Header(
                alias="Empathos-Task",
                description="Any text marks a front end's own request, which is not answered.",
            ),
        ] = "",
    ) -> None:
        self._service, self._sessions, self._request, self._key = service, sessions, request, key
        self._is_housekeeping = bool(task.strip())
        self._threads: Threads = request.app.state.threads
        self._began = service.engine.clock()
        self.session_id: str | None = None
        self.turn: Turn | None = None  # once every piece has come. Housekeeping has neither.

    @property
    def headers(self) -> dict[str, str]:
        return {SESSION_HEADER: self.session_id} if self.session_id else {}

    def extra(self, turn: Turn | None) -> Json:
        about = {"session": self.session_id, "ignored": self._ask.ignored}
        return about | (insight(turn) if turn else {})

    async def begin(self, ask: Ask) -> tuple[Piece, AsyncIterator[Piece]]:
        """The first piece, and the rest. A refusal comes before it, and so gets its own status.

        Unless the request streams, the first is the whole reply.
        """
        self._ask, self._loop = ask, asyncio.get_running_loop()
        self._queue: asyncio.Queue[Piece | None] = asyncio.Queue()
        pieces = self._pieces()
        return await anext(pieces), pieces

    async def _pieces(self) -> AsyncIterator[Piece]:
        if self._is_housekeeping or self._ask.is_housekeeping:
            self._ask.ignored.append(self._ask.param)
            yield _NOTHING, None
            return
        task, streamed = asyncio.create_task(self._run()), False
        task.add_done_callback(self._end)
        while piece := await self._queue.get():
            streamed = True
            yield piece
        self.turn = await asyncio.shield(task)
        if not streamed:
            yield self.turn.reply, self.turn

    def _end(self, task: "asyncio.Task[Turn]") -> None:
        if not task.cancelled():
            task.exception()  # a reader that has gone will not ask for it
        self._queue.put_nowait(None)

    async def _run(self) -> Turn:
        service, sessions = self._service, self._sessions
        with service.request():
            placement = await Placer(service, sessions, self._ask).place(self._threads, self._key)
            session, thread = placement.session, placement.thread
            self.session_id = session.id
            try:
                turn = await self._take(placement)
                thread = thread or Thread(sessions.owner, session.id, 0, [], None)
                thread.index, thread.key = turn.index, self._key
                thread.marks = marks_of(self._ask.dialogue)
            finally:
                if thread and not (sessions.names_one or self._ask.after):
                    self._threads.keep(thread)
        service.live.show(session)
        service.live.publish(session.id, [TurnDone(turn=turn)])
        # A caller that names a session can move to no other, so only that caller ends it.
        if not sessions.names_one and ends_it(turn, service.engine.with_persona(session)):
            await service.end(session.id)
        else:
            service.read_ahead(session.id)
        return turn

    async def _take(self, placement: Placement) -> Turn:
        service, session = self._service, placement.session
        due = self._began + (not self._ask.stream) * PATIENCE_SECONDS
        with service.conversation(session.id, admitted=bool(session.turns)):
            job = Job(lambda: self._work(placement), due)
            return await unless_hung_up(service, self._request, session.id, job)

    def _work(self, placement: Placement) -> Turn:
        service, engine, session = self._service, self._service.engine, placement.session
        utterance = placement.utterance
        # A fresh history's calls get fresh ids, which a retry would not repeat.
        receipt = receipt_of(self._key, replace(utterance, results=()))
        if stored := answered(service, session.id, receipt):
            return stored
        if placement.amended and placement.amended not in session.turns:
            with suppress(OvertakenError, StorageError):  # the turn itself will report the second
                service.journal.save_turn(session.id, placement.amended)
        for earlier in placement.brought:
            with suppress(NoSpeechError):
                Reply(engine, session.id, self._still_awaited(session.id, earlier)).complete()
        utterance = replace(self._still_awaited(session.id, utterance), receipt=receipt)
        if not self._ask.stream:
            return take_once(service, session.id, utterance, since=self._began)
        reply = Reply(engine, session.id, utterance, self._began)
        try:
            while event := reply.prepare():
                if isinstance(event, Say):
                    reply.keep()
                    self._loop.call_soon_threadsafe(
                        self._queue.put_nowait, (event.text, reply.turn)
                    )
        except AbandonedError:
            if not reply.clauses:
                raise
            return reply.cut_short(len(reply.clauses)).turn
        return reply.complete()

    def _still_awaited(self, session_id: str, utterance: Utterance) -> Utterance:
        """A history repeats results that are on record, which must not get its words refused."""
        if not utterance.results:
            return utterance
        awaited = open_calls(self._service.engine.load(session_id).turns)
        results = tuple(result for result in utterance.results if result.id in awaited)
        stands = results or utterance.is_the_persons or utterance.answer or utterance.direction
        return replace(utterance, results=results) if stands else utterance


Exchange = Annotated[_Exchange, Depends()]
