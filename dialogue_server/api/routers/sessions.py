"""The HTTP routes."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from audio_affect.pcm import as_wav
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.middleware.callers import Calling
from dialogue_server.api.retries import IdempotencyKey
from dialogue_server.api.routers.turns import show, take_over_http, while_connected
from dialogue_server.api.routers.utterances import UTTERANCE_OPENAPI, read_utterance
from dialogue_server.api.routers.wizard import streams_of
from dialogue_server.api.schemas import Equipment, NewSession, SessionView, SpeechBody
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.causality.explanation import Explanation
from dialogue_server.conversation.directing.activity import script_in
from dialogue_server.conversation.greeting import introduction
from dialogue_server.conversation.pipeline.appraise import Appraisal, appraise
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.utterance import Utterance, checked_text
from dialogue_server.store.errors import EndedError

router = APIRouter()


@router.post("/v1/sessions", status_code=201)
async def start_session(
    service: LoadedService, caller: Calling, body: NewSession | None = None
) -> SessionView:
    service.check_room()
    body = body or NewSession()
    if body.participant:
        if not caller.is_operator:  # a greeting would tell what they told another robot
            raise HTTPException(403, "Only an operator may name a `participant`.")
        await run_in_threadpool(service.check_condition, body.participant, body.condition)
    persona = body.whole_persona
    name, situation = (persona and persona.name) or body.robot_name, body.situation or None
    session = await run_in_threadpool(
        service.store.create,
        *(name, situation, body.participant, body.condition, caller.owner),
        persona=persona,
        profile=body.profile,
    )
    if body.activity and not session.switches.activity:
        session = await run_in_threadpool(service.set_activity, session.id, body.activity)
    if body.mode != "automatic":
        session = await run_in_threadpool(service.store.set_mode, session.id, body.mode)
    service.adopt(session, caller.owner)
    if session.persona:
        service.read_ahead(session.id)
    if session.participant:  # whose last visit may never have been ended
        service.remembering.soon(session.participant)
    return _view(service, session)


@router.patch("/v1/sessions/{session_id}")
async def equip_session(
    service: LoadedService, session_id: str, body: Equipment, request: Request
) -> SessionView:
    """For a robot that takes up a conversation which was prepared for it. A study's own prevail."""
    store = service.store
    session = await run_in_threadpool(store.load, session_id, 0)
    if session.ended_at:
        raise EndedError
    if body.persona:
        session = await run_in_threadpool(store.set_persona, session_id, body.persona)
    if body.profile:
        session = await run_in_threadpool(store.set_profile, session_id, body.profile)
    if body.activity and not script_in(session):
        session = await run_in_threadpool(service.set_activity, session_id, body.activity)
    for stream in streams_of(request, session_id):
        await stream.adopt(session)
    return _view(service, session)


@router.get("/v1/sessions/{session_id}")
def get_session(
    service: LoadedService,
    session_id: str,
    last: Annotated[int | None, Query(ge=0, le=10**9, description="Only so many turns.")] = None,
) -> SessionView:
    return _view(service, service.store.load(session_id, last))


@router.delete("/v1/sessions/{session_id}", status_code=204, response_class=Response)
def delete_session(service: LoadedService, session_id: str) -> None:
    service.forget(service.store.erase.session(session_id))


@router.post("/v1/sessions/{session_id}/turns", openapi_extra=UTTERANCE_OPENAPI)
async def take_turn(
    service: LoadedService,
    session_id: str,
    request: Request,
    index: Annotated[
        int | None, Query(ge=1, le=10**9, description="Its index, which makes a retry safe.")
    ] = None,
    key: IdempotencyKey = None,
) -> Turn:
    """Say something, typed or recorded, and get the whole reply."""
    engine = service.engine
    session = await run_in_threadpool(engine.records.load, session_id, 1)
    # These refuse before any decoding. A conversation that has begun is not turned away as new.
    with service.conversation(session_id, admitted=bool(session.turns)), service.request():
        utterance = await read_utterance(request, engine.settings)
        return await take_over_http(service, request, session, utterance, key, index)


@router.post("/v1/sessions/{session_id}/greeting")
async def greet(service: LoadedService, session_id: str) -> Turn | None:
    """The persona's greeting, and a returning participant's welcome; or null, with neither."""
    async with service.turn_lock(session_id):
        if not (line := await service.greeting(session_id)):
            return None
        reply = Reply(service.engine, session_id, Utterance(line=line))
        turn = await run_in_threadpool(reply.complete)
    show(service, await run_in_threadpool(service.store.load, session_id, 0), turn)
    return turn


@router.get("/v1/sessions/{session_id}/turns/{index}/graph")
def get_graph(service: LoadedService, session_id: str, index: int) -> Explanation:
    """A turn's causality graphs, and the concepts' weights at each step of its reply."""
    return service.engine.records.explanation(session_id, index)


@router.post("/v1/affect", openapi_extra=UTTERANCE_OPENAPI)
async def appraise_utterance(service: LoadedService, request: Request) -> Appraisal:
    """The words, affect and safety of one utterance. Nothing is kept, and no alarm is raised."""
    with service.request():
        utterance = await read_utterance(request, service.engine.settings)
        work = partial(appraise, service.engine, utterance)
        return await while_connected(request, service, None, work)


@router.post("/v1/speech", response_class=Response, responses={200: {"content": {"audio/wav": {}}}})
async def speak(service: LoadedService, body: SpeechBody) -> Response:
    """Text as a WAV file, for robots without a voice."""
    text = checked_text(body.text, service.engine.settings.max_characters)
    pcm = await service.speak(text, body.rate, body.pitch, body.volume)
    return Response(as_wav(pcm, VOICE_RATE), media_type="audio/wav")


def _view(service: Service, session: Session) -> SessionView:
    """Under the name that it answers to, whichever persona gives that."""
    whole = service.engine.with_persona(session)
    shown = {"robot_name": whole.robot_name, "introduction": introduction(whole)}
    return SessionView.model_validate(dict(session) | shown)
