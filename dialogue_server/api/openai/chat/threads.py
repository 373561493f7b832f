"""Knowing a conversation again from the history that each request repeats."""

import hashlib
from collections import deque
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool

from dialogue_server.api.openai.chat.history import MOST_JOINED, as_heard, last_run, unanswered_from
from dialogue_server.api.openai.chat.messages import Message
from dialogue_server.conversation.errors import UnknownSessionError
from dialogue_server.conversation.records import Records, Session, Turn

_MOST_THREADS = 2000
_COMPARED = 16  # messages
# Callers drop old messages. Fewer than these could be the start of someone else's conversation.
_TELLING = 3


@dataclass(eq=False)
class Thread:
    """A conversation as its last request left it. It holds digests, and no words."""

    owner: str | None
    session_id: str
    index: int
    marks: list[bytes]
    key: str | None

    def ends_with(self, marks: list[bytes]) -> bool:
        telling = len(marks) >= _TELLING and self.marks[-len(marks) :] == marks
        return telling or self.marks == marks


@dataclass
class Found:
    thread: Thread
    session: Session
    last: Turn  # as the caller says that it was heard


def marks_of(messages: list[Message]) -> list[bytes]:
    return [_mark(message) for message in messages[-_COMPARED:]]


class Threads:
    """Losing one loses nothing said: the next request's history begins a new session."""

    def __init__(self) -> None:
        self._threads = deque[Thread](maxlen=_MOST_THREADS)

    def keep(self, thread: Thread) -> None:
        self._threads.append(thread)

    async def take(
        self, store: Records, owner: str | None, dialogue: list[Message], key: str | None
    ) -> Found | None:
        """Until it is kept again no other request finds it, so two that begin alike never mix."""
        for thread, echoes in self._candidates(owner, dialogue, key):
            if thread not in self._threads:
                continue
            self._threads.remove(thread)
            try:
                session = await run_in_threadpool(store.load, thread.session_id, 1)
            except UnknownSessionError:
                continue
            if not session.turns or (last := session.turns[0]).index != thread.index:
                continue
            if session.ended_at and echoes is not None:
                continue
            # "Hello", said twice by a newcomer, must not unsay the answer to an earlier "Hello".
            doubtful = echoes == [] and len(thread.marks) < _TELLING and not last.interrupted
            if not doubtful and (heard := last if echoes is None else as_heard(last, echoes)):
                return Found(thread, session, heard)
            self.keep(thread)
        return None

    def _candidates(
        self, owner: str | None, dialogue: list[Message], key: str | None
    ) -> list[tuple[Thread, list[Message] | None]]:
        """Each with what the history gives as its last reply, or None for a retry."""
        theirs = [thread for thread in reversed(self._threads) if thread.owner == owner]
        if retried := [thread for thread in theirs if key and thread.key == key]:
            return [(retried[0], None)]
        asking = unanswered_from(dialogue)
        # The last request ended before the reply or, if none was heard, among the new words.
        ends = [*reversed(range(asking + 1, len(dialogue)))][:MOST_JOINED]
        # A robot that was told to speak again has several replies in a row.
        replies = range(last_run(dialogue[:asking], "assistant"), asking)
        ends += [*reversed(replies)][:MOST_JOINED]
        pasts = [(marks_of(dialogue[:end]), dialogue[end:asking]) for end in ends]
        return [(t, echoes) for marks, echoes in pasts for t in theirs if t.ends_with(marks)]


def _mark(message: Message) -> bytes:
    # Some clients rewrite a tool's message when its result arrives.
    text = message.tool_call_id if message.role == "tool" else message.text
    digest = hashlib.sha256(f"{message.role} {text}\0".encode())
    for part in message.content:
        digest.update(part.input_audio.data if part.input_audio else b"")
    return digest.digest()
