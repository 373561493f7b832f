"""The HTTP routes."""

from importlib.metadata import version

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from dialogue_server.api.schemas import Appraisal, Health, NewSession, Problem, SpeechBody
from dialogue_server.api.service import LoadedService
from dialogue_server.api.utterances import UTTERANCE_OPENAPI, read_utterance
from dialogue_server.causality.explanation import Explanation
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.conversation.reply import Reply
from dialogue_server.conversation.utterance import checked_text

VERSION = version("empathos")

router = APIRouter(
    responses={
        "4XX": {"model": Problem, "description": "Refused. The conversation goes on."},
        503: {"model": Problem, "description": "The models are still loading."},
    }
)


@router.get("/health")
async def health(service: LoadedService) -> Health:
    return Health(version=VERSION, device=service.engine.agent.device)


@router.post("/v1/sessions", status_code=201)
def start_session(service: LoadedService, body: NewSession | None = None) -> Session:
    body = body or NewSession()
    return service.engine.records.create(body.robot_name, body.situation or None)


@router.get("/v1/sessions/{session_id}")
def get_session(service: LoadedService, session_id: str) -> Session:
    return service.engine.records.load(session_id)


@router.delete("/v1/sessions/{session_id}", status_code=204, response_class=Response)
def delete_session(service: LoadedService, session_id: str) -> None:
    service.engine.records.delete(session_id)


@router.post("/v1/sessions/{session_id}/turns", openapi_extra=UTTERANCE_OPENAPI)
async def take_turn(service: LoadedService, session_id: str, request: Request) -> Turn:
    """Say something, typed or recorded, and get the whole reply."""
    engine = service.engine
    await run_in_threadpool(engine.records.load, session_id, 0)  # refuse before any decoding
    utterance = await read_utterance(request, engine.settings)
    async with service.turn_lock(session_id):
        turn = await service.run(Reply(engine, session_id, utterance).complete)
    service.read_ahead(session_id)
    return turn


@router.get("/v1/sessions/{session_id}/turns/{index}/graph")
def get_graph(service: LoadedService, session_id: str, index: int) -> Explanation:
    """A turn's causality graphs, and the concepts' weights at each step of its reply."""
    return service.engine.records.explanation(session_id, index)


@router.post("/v1/affect", openapi_extra=UTTERANCE_OPENAPI)
async def appraise(service: LoadedService, request: Request) -> Appraisal:
    """The words and the affect of one utterance. Nothing is kept."""
    utterance = await read_utterance(request, service.engine.settings)
    heard, affect = await service.run(lambda: service.engine.appraise(utterance))
    return Appraisal(heard=heard, affect=affect)


@router.post("/v1/speech", response_class=Response, responses={200: {"content": {"audio/wav": {}}}})
async def speak(service: LoadedService, body: SpeechBody) -> Response:
    """Text as a WAV file, for robots without a voice."""
    text = checked_text(body.text, service.engine.settings.max_characters)
    return Response(await service.speak(text, body.rate), media_type="audio/wav")
