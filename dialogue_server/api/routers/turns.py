"""Running a request's turn: in order, only while its client waits, and in sight of consoles."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from fastapi import HTTPException, Request

from dialogue_server.api.problems import CLIENT_GONE
from dialogue_server.api.retries import take_once
from dialogue_server.api.service import Service
from dialogue_server.conversation.directing.leave import ends_it
from dialogue_server.conversation.events import TurnDone
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.utterance import Utterance
from model_kit.jobs import AbandonedError, Job

_PATIENCE_SECONDS = 0.5

Result = TypeVar("Result")


async def take_over_http(
    service: Service,
    request: Request,
    session: Session,
    utterance: Utterance,
    key: str | None = None,
    index: int | None = None,
) -> Turn:
    work = partial(take_once, service, session.id, utterance, key, index, service.engine.clock())
    turn = await while_connected(request, service, session.id, work)
    show(service, session, turn)
    if ends_it(turn, service.engine.with_persona(session)):
        await service.end(session.id)
    elif turn.farewell:
        service.remembering.soon(session.id)
    else:
        service.read_ahead(session.id)
    return turn


def show(service: Service, session: Session, turn: Turn) -> None:
    service.live.show(session)
    service.live.publish(session.id, [TurnDone(turn=turn)])


async def while_connected(
    request: Request, service: Service, session_id: str | None, work: Callable[[], Result]
) -> Result:
    """Do `work` in the conversation's turn, and drop it if the client hangs up."""
    # Later than a live robot's first clause, which one whole reply should not hold up.
    job = Job(work, service.engine.clock() + _PATIENCE_SECONDS)

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        job.abandoned = True

    watcher = asyncio.create_task(watch())
    try:
        async with service.turn_lock(session_id):
            return await service.run(job)
    except AbandonedError as error:
        raise HTTPException(CLIENT_GONE, "The client hung up.") from error
    finally:
        watcher.cancel()
