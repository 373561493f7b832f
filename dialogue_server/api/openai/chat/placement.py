"""Finding the conversation that a request goes on with, or beginning one from its history."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from starlette.concurrency import run_in_threadpool

from dialogue_server.api.openai.chat import history
from dialogue_server.api.openai.chat.ask import Ask, Earlier
from dialogue_server.api.openai.chat.threads import Thread, Threads
from dialogue_server.api.openai.errors import MistakeError
from dialogue_server.api.openai.shared import Sessions, opening_of, set_persona
from dialogue_server.api.service import Service
from dialogue_server.conversation.errors import ConflictError, UnknownSessionError
from dialogue_server.conversation.history import RECALLED_TURNS
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.utterance import Line, Utterance


@dataclass
class Placement:
    session: Session
    utterance: Utterance
    amended: Turn | None = None  # the last turn, if the caller heard less of it than is on record
    brought: list[Utterance] = field(default_factory=list)
    thread: Thread | None = None


class Placer:
    def __init__(self, service: Service, sessions: Sessions, ask: Ask) -> None:
        self._service, self._sessions, self._ask = service, sessions, ask
        self._settings, self._asking = (
            service.engine.settings,
            history.unanswered_from(ask.dialogue),
        )

    async def place(self, threads: Threads, key: str | None) -> Placement:
        ask, service, sessions = self._ask, self._service, self._sessions
        new = ask.dialogue[self._asking :]
        said = await run_in_threadpool(history.utterance_of, new, self._settings)
        if session := await sessions.named():
            placement = self._in_named(session, said)
        elif ask.after:
            placement = await self._after(ask.after, said)
        elif found := await threads.take(service.journal, sessions.owner, ask.dialogue, key):
            placement = Placement(found.session, said, found.last, thread=found.thread)
        else:
            placement = await self._afresh(said)
        await self._lay_prompt(placement)
        opening = None if ask.dialogue or ask.after else await self._opening(placement.session)
        return replace(placement, utterance=ask.directions.given_with(placement.utterance, opening))

    def _in_named(self, session: Session, said: Utterance) -> Placement:
        earlier = self._ask.dialogue[: self._asking]
        echoes = earlier[history.last_run(earlier, "assistant") :]
        last = history.as_heard(session.turns[0], echoes) if echoes and session.turns else None
        return Placement(session, said, last)

    async def _after(self, earlier: Earlier, said: Utterance) -> Placement:
        """A record has no branches, so one that has moved on or ended is copied into another."""
        turns = []
        with suppress(UnknownSessionError):
            session = await self._sessions.load(earlier.session_id, RECALLED_TURNS)
            turns = [turn for turn in session.turns if turn.index <= earlier.turn]
        if not turns or turns[-1].index != earlier.turn:
            cause = "that response is unknown, or too old."
            raise MistakeError("previous_response_id", cause, "previous_response_not_found")
        if turns == session.turns and not session.ended_at:
            before = self._ask.dialogue[: self._asking]
            brought = await run_in_threadpool(history.exchanges_in, before, self._settings)
            return Placement(session, said, brought=brought)
        if session.participant:
            raise ConflictError("That conversation has moved on, and a study's cannot be copied.")
        copy = await self._sessions.new(session.persona)
        return Placement(copy, said, brought=history.exchanges_of(turns))

    async def _afresh(self, said: Utterance) -> Placement:
        self._service.check_room()
        dialogue = history.with_new_call_ids(self._ask.dialogue)
        before, new = dialogue[: self._asking], dialogue[self._asking :]
        brought = await run_in_threadpool(history.exchanges_in, before, self._settings)
        said = replace(said, results=history.results_in(new))
        if said.results and not (said.is_the_persons or any(r.id for r in said.results)):
            raise MistakeError(self._ask.param, "a tool's result must follow its call.")
        session = await self._sessions.new(self._ask.prompt.changes(None))
        return Placement(session, said, brought=brought)

    async def _lay_prompt(self, placement: Placement) -> None:
        """What a request leaves out is gone, unless the caller keeps it in the session."""
        ask, session = self._ask, placement.session
        prompt = replace(ask.prompt)
        if not self._sessions.names_one:
            prompt.tools = prompt.tools or ()
            prompt.instructions = prompt.instructions or (None if ask.after else "")
        if prompt.is_overruled_in(session):
            ask.ignored.append("instructions")
        if persona := prompt.changes(session):
            await set_persona(self._service, session.id, persona)
            placement.session = session.model_copy(update={"persona": persona})

    async def _opening(self, session: Session) -> Line:
        if session.mode != "automatic":
            raise ConflictError("This conversation is not the robot's to open: see its `mode`.")
        welcome = await self._service.greeting(session.id)
        return welcome or opening_of(self._service.engine, session)
