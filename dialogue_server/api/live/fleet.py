"""Showing a console the conversations of every server that shares the PostgreSQL.

A server that has a watcher calls each second. The others answer with their rosters, and send it
their events for as long as it calls. Alarms and deletions always go to all.
"""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from dialogue_server.api.live.roster import (
    Changed,
    Conversation,
    Happened,
    Live,
    News,
    Roster,
    Watcher,
    proposal_after,
)
from dialogue_server.store import pubsub as pubsub
from dialogue_server.store.database import Database, StorageError

log = logging.getLogger(__name__)

_EVERYONE = "empathos"
_CALL_SECONDS, _GONE_SECONDS = 1.0, 3.5
_BACKLOG = 1000
_LINKS = ("disconnected", "http", "connected", "listening")  # the liveliest last


class _Call(BaseModel):
    type: Literal["call"] = "call"


class _Message(BaseModel):
    server: str
    news: Annotated[News | _Call, Field(discriminator="type")]


class FleetLive(Live):
    """`on_deleted` is told of the conversations that another server has deleted."""

    def __init__(self, database: Database, on_deleted: Callable[[str], None]) -> None:
        super().__init__()
        self._database, self._on_deleted = database, on_deleted
        self._name = f"{_EVERYONE}_{uuid.uuid4().hex}"  # and its own channel
        self._callers: dict[str, float] = {}
        self._rosters: dict[str, tuple[float, dict[str, Conversation]]] = {}
        self._outbox = deque[tuple[list[str], News | _Call]](maxlen=_BACKLOG)
        self._to_send = threading.Event()
        for work in (self._keep_sending, self._keep_listening):
            threading.Thread(target=work, name="fleet", daemon=True).start()

    @contextmanager
    def watcher(self) -> Iterator[Watcher]:
        with super().watcher() as watcher:
            self._send([_EVERYONE], _Call())
            yield watcher

    def roster(self) -> Roster:
        with self._lock:
            everywhere = super().roster().conversations
            for _, conversations in self._rosters.values():
                everywhere += conversations.values()
        # After a takeover, two servers may list the same one.
        everywhere.sort(key=lambda each: _LINKS.index(each.link))
        once = {each.id: each for each in everywhere}.values()
        return Roster(conversations=sorted(once, key=lambda each: each.created_at))

    def tell(self, news: News) -> None:
        with self._lock:
            super().tell(news)
            if isinstance(news, Roster):
                self._send([*self._callers], super().roster())
            else:
                self._send([*self._callers] if isinstance(news, Happened) else [_EVERYONE], news)

    def forget(self, session_ids: list[str]) -> None:
        self._drop_from_rosters(session_ids)
        super().forget(session_ids)

    @property
    def is_watched(self) -> bool:
        return bool(self._watchers or self._callers)

    def _send(self, channels: list[str], news: News | _Call) -> None:
        if channels:
            self._outbox.append((channels, news))
            self._to_send.set()

    def _keep_sending(self) -> None:
        next_call = 0.0
        while not self._database.closed.is_set():
            if time.monotonic() >= next_call:
                next_call = time.monotonic() + _CALL_SECONDS
                self._drop_the_silent()
                self._send([_EVERYONE] if self._watchers else [], _Call())
            self._to_send.clear()
            try:
                self._flush()
            except StorageError:
                self._database.closed.wait(_CALL_SECONDS)
                self._send([_EVERYONE], Changed())  # an alarm may have been among the lost
            self._to_send.wait(next_call - time.monotonic())

    def _flush(self) -> None:
        messages: list[tuple[str, str]] = []
        while self._outbox:
            channels, news = self._outbox.popleft()
            text = _Message(server=self._name, news=news).model_dump_json()
            messages += [(channel, text) for channel in channels]
        if messages:
            pubsub.post(self._database, messages)

    def _keep_listening(self) -> None:
        lost = False
        while not self._database.closed.is_set():
            try:
                for message in pubsub.listen(self._database, _EVERYONE, self._name):
                    if message:
                        self._read(message)
                    elif lost:
                        lost = False
                        super().tell(Changed())  # so that consoles fetch any alert that was missed
            except StorageError as error:
                if not lost:
                    log.warning("Other servers' conversations cannot be watched. %s", error)
                lost = True
                self._database.closed.wait(_CALL_SECONDS)

    def _read(self, text: str) -> None:
        try:
            message = _Message.model_validate_json(text)
        except ValidationError:
            log.warning("A server of another release shares the database: upgrade them all")
            return
        if message.server != self._name:
            with self._lock:
                self._take(message.server, message.news)

    def _take(self, server: str, news: News | _Call) -> None:
        match news:
            case _Call():
                self._callers[server] = time.monotonic()
                self._send([server], super().roster())
                return
            case Roster():  # watchers get it in their next roster
                self._rosters[server] = time.monotonic(), {c.id: c for c in news.conversations}
                return
            case Happened() if server in self._rosters:
                if listed := self._rosters[server][1].get(news.session):
                    listed.proposal = proposal_after(news.event, listed.proposal)
            case Changed():
                self._drop_from_rosters(news.deleted)
                for session_id in news.deleted:
                    self._entries.pop(session_id, None)
                    self._on_deleted(session_id)
        super().tell(news)

    def _drop_from_rosters(self, session_ids: list[str]) -> None:
        with self._lock:
            for _, conversations in self._rosters.values():
                for session_id in conversations.keys() & session_ids:
                    del conversations[session_id]

    def _drop_the_silent(self) -> None:
        since = time.monotonic() - _GONE_SECONDS
        with self._lock:
            self._callers = {name: at for name, at in self._callers.items() if at > since}
            self._rosters = {name: last for name, last in self._rosters.items() if last[0] > since}
