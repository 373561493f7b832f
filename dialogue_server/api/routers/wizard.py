"""Wizard of Oz: an operator's orders to a live conversation. Each is put on record."""

from typing import Annotated, Literal

import fastapi
from fastapi import APIRouter, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from dialogue_server.api.service import LoadedService, Service
from dialogue_server.api.stream import ENDED, Stream
from dialogue_server.conversation.behaviour import Expression, behave
from dialogue_server.conversation.errors import ConflictError
from dialogue_server.conversation.events import Express, Interrupt
from dialogue_server.conversation.records import Author, Mode, Session, Turn
from dialogue_server.conversation.utterance import Line, checked_text
from dialogue_server.store.body import Body

router = APIRouter(tags=["wizard"])


class SetMode(Body):
    action: Literal["mode"]
    mode: Mode


class Approve(Body):
    action: Literal["approve"]
    turn: int


class Rewrite(Body):
    action: Literal["edit", "replace"]
    turn: int
    text: str


class SayThis(Body):
    action: Literal["say"]
    text: str


class ShowThis(Body):
    action: Literal["express"]
    expression: Expression
    intensity: float = Field(default=0.9, ge=0, le=1)


class Halt(Body):
    action: Literal["stop", "end"]


Order = SetMode | Approve | Rewrite | SayThis | ShowThis | Halt


@router.post("/v1/sessions/{session_id}/wizard", status_code=204, response_class=Response)
async def give_order(
    service: LoadedService,
    session_id: str,
    order: Annotated[Order, fastapi.Body(discriminator="action")],
    request: Request,
) -> None:
    """All but `mode` and `end` need the robot's stream to be open."""
    store, streams = service.store, streams_of(request, session_id)
    if isinstance(order, SetMode):
        session = await run_in_threadpool(store.set_mode, session_id, order.mode)
        await _change_mode(service, session, streams)
    elif order.action == "end":
        await end_conversation(service, request, session_id)
    else:
        session = await run_in_threadpool(store.load, session_id, 0)
        if not streams:
            raise ConflictError("No robot has this conversation's stream open.")
        await _carry_out(service, order, session, streams)
    value = next((str(v) for k, v in order if k in ("mode", "expression", "turn")), None)
    await run_in_threadpool(store.reviews.log_action, session_id, order.action, value)


async def end_conversation(service: Service, request: Request, session_id: str) -> None:
    """What the person has already said is recorded first."""
    await close_streams(request, session_id)
    await service.end(session_id)
    await close_streams(request, session_id)  # any that came back meanwhile


async def close_streams(request: Request, session_id: str) -> None:
    for stream in streams_of(request, session_id):
        await stream.pass_on(stream.manager.receive(Interrupt()))
        await stream.close("This conversation has been ended.", ENDED)


def streams_of(request: Request, session_id: str) -> list[Stream]:
    return [stream for stream in request.app.state.streams if stream.session_id == session_id]


async def _change_mode(service: Service, session: Session, streams: list[Stream]) -> None:
    service.live.show(session)
    waiting = service.live.proposal(session.id)
    for stream in streams:
        if session.mode == "automatic" and waiting and waiting.draft:
            stream.manager.decide(waiting.index, _as_drafted(waiting, "agent"))
        await stream.adopt(session)
        if session.is_silent:
            await stream.pass_on(stream.manager.receive(Interrupt()))


def _as_drafted(waiting: Turn | None, author: Author) -> Line:
    """Fixed words are not the agent's, whoever lets them through."""
    if not waiting:
        return Line("", author)
    return Line(waiting.draft or "", "fixed" if waiting.author == "fixed" else author)


async def _carry_out(
    service: Service, order: Order, session: Session, streams: list[Stream]
) -> None:
    limit = service.engine.settings.max_characters
    match order:
        case Approve() | Rewrite():
            waiting = service.live.proposal(session.id)
            line = _as_drafted(waiting, "approved")
            if isinstance(order, Rewrite):
                author: Author = "edited" if order.action == "edit" else "operator"
                line = Line(checked_text(order.text, limit), author)
            taker = waiting and next(
                (s for s in streams if s.manager.decide(order.turn, line)), None
            )
            if not taker:
                raise ConflictError("That reply no longer waits: it was said, or the person spoke.")
            await taker.pass_on([])
        case SayThis():
            line = Line(checked_text(order.text, limit), "operator")
            turn = streams[0].manager.microphone.turn
            if turn and not turn.over:  # it would be cut off before its first word
                raise ConflictError("The person is talking, so that was not said: try at a pause.")
            await streams[0].pass_on(streams[0].manager.announce(line))
        case ShowThis():
            behaviour = behave(order.expression, order.intensity)
            restrained = session.switches.restrain(behaviour)
            await streams[0].pass_on([Express(behaviour=restrained)])
        case Halt():
            for stream in streams:
                await stream.pass_on(stream.manager.receive(Interrupt()))
