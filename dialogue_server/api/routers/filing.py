"""Whose conversation it is: saying so beforehand, or putting it right afterwards."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from dialogue_server.api.live.roster import Changed
from dialogue_server.api.routers.wizard import close_streams, streams_of
from dialogue_server.api.schemas import Assignment
from dialogue_server.api.service import LoadedService
from dialogue_server.conversation.records import Session

router = APIRouter(tags=["studies"])


class Move(BaseModel):
    model_config = ConfigDict(extra="forbid")

    participant: str | None = Field(min_length=1, description="Null takes it out of its study.")
    from_turn: int = Field(default=1, ge=1, le=10**9)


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
    service.live.show(session)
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
    service.live.update(await run_in_threadpool(store.load, session_id, 0))
    service.live.tell(Changed())
    for stream in streams_of(request, session_id):
        await stream.adopt(moved)
    return moved
