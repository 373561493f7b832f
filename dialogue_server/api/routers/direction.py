"""Directing a conversation: its activity, its tools' results, and its end."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from pydantic import BeforeValidator
from starlette.concurrency import run_in_threadpool

from dialogue_server.api.retries import IdempotencyKey, answered, receipt_of
from dialogue_server.api.routers.turns import take_over_http
from dialogue_server.api.routers.wizard import end_conversation, streams_of
from dialogue_server.api.schemas import AnyActivity, ResultsBody
from dialogue_server.api.service import LoadedService, Service
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.persona.activities.library import shipped_activities
from dialogue_server.persona.activities.script import Activity

router = APIRouter()


@router.get("/v1/activities", response_model_exclude_defaults=True)
def list_activities() -> list[Activity]:
    """The scripts that come with Empathos."""
    return [*shipped_activities().values()]


@router.post("/v1/sessions/{session_id}/activity")
async def run_activity(
    service: LoadedService,
    session_id: str,
    request: Request,
    activity: Annotated[
        AnyActivity | None,
        BeforeValidator(lambda given: None if given == {} else given),
        Body(examples=[{"name": "mood-check"}]),
    ] = None,
    key: IdempotencyKey = None,
) -> Turn:
    """Begin one, by its name or its script, and get its first turn. With neither, end a pause."""
    utterance = Utterance(activity=activity or "proceed")
    return await _take(service, request, session_id, utterance, key)


@router.post("/v1/sessions/{session_id}/tool-results")
async def answer_calls(
    service: LoadedService,
    session_id: str,
    body: ResultsBody,
    request: Request,
    key: IdempotencyKey = None,
) -> Turn:
    """Answer a turn's `tool_calls`, and get the reply that uses the results."""
    return await _take(service, request, session_id, Utterance(results=tuple(body.results)), key)


@router.post("/v1/sessions/{session_id}/end", status_code=204, response_class=Response)
async def end(service: LoadedService, session_id: str, request: Request) -> None:
    """It takes no more turns, and memories are drawn from it. Ending it again changes nothing."""
    await end_conversation(service, request, session_id)


async def _take(
    service: Service, request: Request, session_id: str, utterance: Utterance, key: str | None
) -> Turn:
    """A robot that has the stream open is given the words to say."""
    session = await run_in_threadpool(service.journal.load, session_id, 1)
    with service.conversation(session_id, admitted=bool(session.turns)), service.request():
        if not (streams := streams_of(request, session_id)):
            return await take_over_http(service, request, session, utterance, key)
        receipt = receipt_of(key, utterance)
        stored = await run_in_threadpool(answered, service, session_id, receipt)
        return stored or await streams[0].take(replace(utterance, receipt=receipt))
