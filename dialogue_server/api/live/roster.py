"""Which conversations are live, and telling those who watch them what happens."""

import asyncio
import math
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from dialogue_server.conversation.events import Down, Proposed, Say, Stop, TurnDone
from dialogue_server.conversation.records import Heading, Turn
from dialogue_server.store.reviews import Alert

_LINGER_SECONDS, _MOST_LINGERING = 600, 50  # of conversations that have no stream open
_AUDIO_GAP_SECONDS = 2.0
_BACKLOG = 1000  # a watcher that is further behind is dropped, and starts afresh

Link = Literal["listening", "connected", "disconnected", "http"]
Presence = Literal["nobody", "expected", "talking", "unsure", "ended"]


class Conversation(Heading):
    link: Link = Field(description="`listening` while audio arrives on an open stream.")
    proposal: Turn | None = Field(description="The turn whose `draft` waits for the operator.")
    presence: Presence | None = Field(default=None, description="Who the robot says is there.")


class Roster(BaseModel):
    type: Literal["roster"] = "roster"
    conversations: list[Conversation]


class Happened(BaseModel):
    type: Literal["event"] = "event"
    session: str
    event: Down


class Alarm(BaseModel):
    type: Literal["alarm"] = "alarm"
    alert: Alert


class Changed(BaseModel):
    """The records are no longer as they were."""

    type: Literal["changed"] = "changed"
    deleted: list[str] = Field(default=[], description="Conversations.")
    moved: list[str] = Field(default=[], description="Conversations that gave or got turns.")
    acknowledged: list[tuple[str, int]] = Field(default=[], description="Alerts, stored or not.")


News = Roster | Happened | Alarm | Changed


def proposal_after(event: Down, before: Turn | None) -> Turn | None:
    if isinstance(event, Proposed):
        return event.turn
    return None if isinstance(event, Say | Stop | TurnDone) else before


@dataclass
class _Entry:
    heading: Heading
    seen_at: float = 0.0
    streams: int | None = None  # None if it never had one
    audio_at: float = -_AUDIO_GAP_SECONDS
    proposal: Turn | None = None
    presence: Presence | None = None

    def shown(self, now: float) -> Conversation:
        link: Link = "http" if self.streams is None else "disconnected"
        if self.streams:
            link = "listening" if now < self.audio_at + _AUDIO_GAP_SECONDS else "connected"
        return Conversation(
            **dict(self.heading), link=link, proposal=self.proposal, presence=self.presence
        )


class Watcher:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.news: asyncio.Queue[News] = asyncio.Queue()

    @property
    def keeps_up(self) -> bool:
        return self.news.qsize() < _BACKLOG

    def tell(self, news: News) -> None:
        if self.keeps_up:
            self._loop.call_soon_threadsafe(self.news.put_nowait, news)


class Live:
    """Any thread may call it, and no call waits for a watcher."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._watchers: set[Watcher] = set()
        self._lock = threading.RLock()
        self.stirred_at = -math.inf  # when anything last happened in any conversation

    @contextmanager
    def watcher(self) -> Iterator[Watcher]:
        watcher = Watcher()
        with self._lock:
            self._watchers.add(watcher)
        try:
            yield watcher
        finally:
            with self._lock:
                self._watchers.discard(watcher)

    def roster(self) -> Roster:
        with self._lock:
            self._let_go()
            return Roster(conversations=[e.shown(time.monotonic()) for e in self._entries.values()])

    def show(self, session: Heading, presence: Presence | None = None) -> None:
        """List it, or bring it up to date."""
        heading = Heading(**{name: getattr(session, name) for name in Heading.model_fields})
        with self._lock:
            entry = self._entries.setdefault(session.id, _Entry(heading))
            entry.heading, entry.seen_at = heading, time.monotonic()
            entry.presence = presence or entry.presence
            self._let_go()
            self._tell_roster()

    @contextmanager
    def streaming(self, session: Heading) -> Iterator[None]:
        with self._lock:
            self.show(session)
            entry = self._entries[session.id]
            entry.streams = (entry.streams or 0) + 1
            self._tell_roster()
        try:
            yield
        finally:
            with self._lock:
                entry.streams, entry.seen_at = (entry.streams or 1) - 1, time.monotonic()
                entry.proposal = entry.proposal if entry.streams else None
                self._tell_roster()

    def update(self, session: Heading) -> None:
        """Bring it up to date, if it is listed."""
        with self._lock:
            if session.id in self._entries:
                self.show(session)

    def hear_audio(self, session_id: str) -> None:
        if entry := self._entries.get(session_id):
            entry.audio_at = time.monotonic()

    def proposal(self, session_id: str) -> Turn | None:
        entry = self._entries.get(session_id)
        return entry.proposal if entry else None

    def publish(self, session_id: str, events: Iterable[Down]) -> None:
        if not (entry := self._entries.get(session_id)):
            return
        for event in events:
            self.stirred_at = time.monotonic()
            entry.proposal = proposal_after(event, entry.proposal)
            if self.is_watched:
                self.tell(Happened(session=session_id, event=event))

    def forget(self, session_ids: list[str]) -> None:
        with self._lock:
            for session_id in session_ids:
                self._entries.pop(session_id, None)
            self._tell_roster()
            self.tell(Changed(deleted=session_ids))

    def tell(self, news: News) -> None:
        with self._lock:
            for watcher in self._watchers:
                watcher.tell(news)

    @property
    def is_watched(self) -> bool:
        return bool(self._watchers)

    def _tell_roster(self) -> None:
        if self.is_watched:
            self.tell(self.roster())

    def _let_go(self) -> None:
        idle = sorted(
            (e for e in self._entries.values() if not e.streams), key=lambda e: -e.seen_at
        )
        for position, entry in enumerate(idle):
            if position >= _MOST_LINGERING or time.monotonic() > entry.seen_at + _LINGER_SECONDS:
                del self._entries[entry.heading.id]
