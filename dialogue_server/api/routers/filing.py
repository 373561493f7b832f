"""Whose conversation it is: saying so beforehand, or putting it right afterwards."""

from fastapi import APIRouter, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from dialogue_server.api.live.roster import Changed
from dialogue_server.api.middleware.callers import Calling
from dialogue_server.api.routers.wizard import close_streams, streams_of
from dialogue_server.api.schemas import Assignment
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.conversation.records import Session
from dialogue_server.store.body import Body

router = APIRouter(tags=["studies"])

_REPLACED = 4409


class Move(Body):
    participant: str | None = Field(min_length=1, description="Null takes it out of its study.")
    from_turn: int = Field(default=1, ge=1, le=10**9)


class Handover(Body):
    from_turn: int = Field(ge=1, le=10**9)
    to: str = Field(description="Another conversation of the same robot.")


@router.put("/v1/sessions/{session_id}/participant")
async def assign(
    service: LoadedService, session_id: str, body: Assignment, request: Request
) -> Session:
    """Make a conversation in which nothing has been said this participant's."""
    streams = streams_of(request, session_id)
    await run_in_threadpool(service.check_condition, body.participant, body.condition)
    session = await run_in_threadpool(
        service.store.assign, session_id, body.participant, body.condition
    )
    service.live.show(service.journal.remember(session))
    service.live.tell(Changed())
    for stream in streams:
        await stream.adopt(session)
    for stream in streams[:1]:
        await stream.greet()
    return session


@router.post("/v1/sessions/{session_id}/move")
async def move(service: LoadedService, session_id: str, body: Move, request: Request) -> Session:
    """File it under the right participant. Recordings that their consent does not cover are erased.

    From turn 1 it keeps its id and goes on. From a later turn, those turns become a conversation
    of their own, and both are over. The answer is the conversation that has the moved turns.
    """
    store, splits = service.store, body.from_turn > 1
    if splits:  # so that the last words are on record, and move too
        await run_in_threadpool(store.check_move, session_id, body.participant, body.from_turn)
        await close_streams(request, session_id)
    moved = await run_in_threadpool(store.move, session_id, body.participant, body.from_turn)
    if splits:
        await close_streams(request, session_id)
    await _note_moved(service, session_id, moved.id)
    for stream in streams_of(request, session_id):
        await stream.adopt(moved)
    return moved


@router.post("/v1/sessions/{session_id}/handover", status_code=204, response_class=Response)
async def hand_over(
    service: LoadedService, caller: Calling, session_id: str, body: Handover, request: Request
) -> None:
    """For a robot that finds that someone else was speaking: append those turns to `to`.

    The streams of both are closed, and the turns' recordings are erased. A retry does nothing.
    """
    if not caller.is_operator:
        await run_in_threadpool(service.check_owns, caller.owner, body.to)
    await run_in_threadpool(service.store.load, body.to, 0)
    for stream in [*streams_of(request, session_id), *streams_of(request, body.to)]:
        await stream.close("The robot is handing turns over: reconnect.", _REPLACED)
    await run_in_threadpool(service.store.hand_over, session_id, body.from_turn, body.to)
    await _note_moved(service, session_id, body.to)


async def _note_moved(service: Service, *session_ids: str) -> None:
    """What is in memory of their histories no longer holds."""
    for session_id in session_ids:
        service.journal.forget(session_id)
        service.engine.release(session_id)
        service.live.update(await run_in_threadpool(service.journal.load, session_id, 0))
    service.live.tell(Changed(moved=list(session_ids)))
