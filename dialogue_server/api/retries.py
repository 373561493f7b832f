"""Taking a turn or an enrolment once, however often and to whichever server it is sent."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import Header
from pydantic import BaseModel

from dialogue_server.api.service import Service
from dialogue_server.conversation.errors import ConflictError, OvertakenError
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.records import Receipt, Turn
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.persona.activities.script import Activity
from dialogue_server.store.database import StorageError

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern=r"^[!-~]{1,255}$",
        description="New for each request, such as a UUID. A retry with it gets what was stored.",
    ),
]


def receipt_of(key: str | None, utterance: Utterance) -> Receipt | None:
    if key is None:
        return None
    content = hashlib.sha256(f"{key}\0{utterance.text or ''}\0".encode())
    for result in utterance.results:
        content.update(result.model_dump_json().encode())
    if isinstance(utterance.activity, Activity):
        content.update(utterance.activity.version.encode())
    if utterance.samples is not None:
        content.update(utterance.samples.tobytes())
    return Receipt(hashlib.sha256(key.encode()).hexdigest(), content.hexdigest())


def receipt_of_body(key: str | None, body: BaseModel) -> Receipt | None:
    if key is None:
        return None
    content = hashlib.sha256(f"{key}\0{body.model_dump_json()}".encode())
    return Receipt(hashlib.sha256(key.encode()).hexdigest(), content.hexdigest())


def answered(service: Service, session_id: str, receipt: Receipt | None) -> Turn | None:
    """If the database cannot say, the turn is taken: it may be a cry for help."""
    with suppress(StorageError):
        if receipt:
            return service.journal.promptly(partial(service.store.answered, session_id, receipt))
    return None


def take_once(
    service: Service,
    session_id: str,
    utterance: Utterance,
    key: str | None = None,
    index: int | None = None,
    since: float | None = None,
) -> Turn:
    """A job's work, for under the turn lock. The timings count from `since`, or from now."""
    utterance = replace(utterance, receipt=utterance.receipt or receipt_of(key, utterance))
    while True:
        if stored := answered(service, session_id, utterance.receipt):
            return stored
        if index and (stored := _at_index(service, session_id, index, utterance.text)):
            return stored
        reply = Reply(service.engine, session_id, utterance, since)
        while reply.prepare():
            pass
        if index and reply.turn and reply.turn.index > index:
            continue
        # Another server stored a turn meanwhile. This one follows it, unless it is the same.
        with suppress(OvertakenError):
            return reply.complete()


def _at_index(service: Service, session_id: str, index: int, text: str | None) -> Turn | None:
    turns = service.journal.load(session_id, 1).turns
    last = turns[0].index if turns else 0
    if index == last and text in (None, turns[0].heard):
        return turns[0]
    if index != last + 1:
        raise ConflictError(
            f"The next turn is number {last + 1}, and this is no retry of the last."
        )
    return None
