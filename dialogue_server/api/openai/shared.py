"""What the protocols share: a conversation to speak in, a voice, and the extra field."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, Query
from starlette.concurrency import run_in_threadpool

from audio_affect.sound import RATE, AudioTooLongError
from dialogue_server.api.middleware.callers import Calling
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.conversation.behaviour import Voice
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
from dialogue_server.conversation.greeting import introduction
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.utterance import Line, Utterance, checked_text
from dialogue_server.persona.persona import Persona
from dialogue_server.persona.tools import ToolCall
from dialogue_server.settings import Settings
from dialogue_server.store.database import StorageError
from model_kit.jobs import Job

MODEL = "empathos"
SESSION_HEADER = "Empathos-Session"  # by which a fleet's proxy learns where a conversation is
MOST_BROUGHT = 6  # exchanges of a caller's history: a crisis is remembered for five

Json = dict[str, Any]

_OPENING = "Hello. How are you today?"
_INSIGHT = {"index", "heard", "affect", "causes", "behaviour", "safety", "writer"}
_INSIGHT |= {"language", "misheard", "farewell"}


class _Sessions:
    """The conversations that this caller may use."""

    def __init__(
        self,
        service: LoadedService,
        caller: Calling,
        session: Annotated[
            str | None, Query(description="One made by POST /v1/sessions, as a study needs.")
        ] = None,
        robot_name: Annotated[
            str, Query(max_length=40, pattern=r"\S", description="For a new conversation.")
        ] = DEFAULT_ROBOT_NAME,
    ) -> None:
        self._service, self._caller, self._robot_name = service, caller, robot_name.strip()
        self.owner, self._named, self.names_one = caller.owner, session, session is not None

    async def named(self) -> Session | None:
        """The one that the request names, with its last turn."""
        return None if self._named is None else await self.load(self._named, 1)

    async def load(self, session_id: str, last: int) -> Session:
        if not self._caller.is_operator:
            await run_in_threadpool(self._service.check_owns, self.owner, session_id)
        return await run_in_threadpool(self._service.journal.load, session_id, last)

    async def new(self, persona: Persona | None = None) -> Session:
        self._service.check_room()
        create = partial(
            self._service.store.create, self._robot_name, None, owner=self.owner, persona=persona
        )
        return self._service.adopt(await run_in_threadpool(create), self.owner)


Sessions = Annotated[_Sessions, Depends()]


def new_id(prefix: str) -> str:
    return prefix + uuid.uuid4().hex[:24]


async def set_persona(service: Service, session_id: str, persona: Persona) -> Session | None:
    """If the database cannot take it, the turn goes on without: it may be a cry for help."""
    change = partial(service.store.set_persona, session_id, persona)
    with suppress(StorageError):
        return service.journal.remember(await run_in_threadpool(service.journal.promptly, change))
    return None


def opening_of(engine: Engine, session: Session) -> Line:
    """For a client that asks the robot to speak first."""
    return Line(introduction(engine.with_persona(session)) or _OPENING, "fixed")


def callers_line(text: str, calls: Sequence[ToolCall], settings: Settings) -> Line:
    """What the robot said and called, by a caller's account."""
    return Line(text[-settings.max_characters :].replace("\0", " "), "caller", calls=tuple(calls))


def tokens_in(engine: Engine, turn: Turn | None, reply: str | None = None) -> tuple[int, int]:
    """Of this turn's words and of its reply, whatever else the writer was given."""
    texts = (turn.heard, reply or turn.reply) if turn else ("", "")
    asked, answered = (len(engine.agent.format.word(text)) if text else 0 for text in texts)
    return asked, answered


def insight(turn: Turn) -> Json:
    """All that is known of a turn by its first clause."""
    return turn.model_dump(mode="json", include=_INSIGHT)


def joined(parts: Sequence[str | np.ndarray], settings: Settings) -> Utterance:
    """Texts and recordings as one turn, within its limits."""
    text = " ".join(part for part in parts if isinstance(part, str))
    sounds = [part for part in parts if not isinstance(part, str)]
    if not sounds:
        return Utterance(checked_text(text, settings.max_characters))
    if sum(map(len, sounds)) > settings.max_seconds * RATE:
        raise AudioTooLongError(
            f"The audio is longer than the limit of {settings.max_seconds:g} s."
        )
    preface = checked_text(text, settings.max_characters) if text.strip() else ""
    return Utterance(samples=np.concatenate(sounds), preface=preface)


async def spoken(service: Service, text: str, voice: Voice, due: float) -> bytes:
    """A job like the models', so that voicing a first clause goes before writing a second."""
    say = partial(service.synthesiser.pcm, text, voice.rate, voice.pitch, voice.volume)
    return await service.run(Job(say, due))
