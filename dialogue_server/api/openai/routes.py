"""The routes that an OpenAI client finds under the base URL /v1."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from dialogue_server.api.openai.audio import speech, transcriptions
from dialogue_server.api.openai.chat import route as chat
from dialogue_server.api.openai.errors import Refusal
from dialogue_server.api.openai.realtime import socket as realtime
from dialogue_server.api.openai.responses import route as responses
from dialogue_server.api.openai.shared import MODEL
from dialogue_server.conversation.errors import NotFoundError

router = APIRouter(
    tags=["openai"],
    responses={
        "4XX": {"model": Refusal, "description": "Refused."},
        503: {"model": Refusal, "description": "The models are loading, or the server is full."},
    },
)
for part in (chat, responses, realtime, transcriptions, speech):
    router.include_router(part.router)


class Model(BaseModel):
    id: str = MODEL
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = MODEL


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model] = [Model()]


@router.get("/v1/models")
async def list_models() -> Models:
    return Models()


@router.get("/v1/models/{model}")
async def get_model(model: str) -> Model:
    if model != MODEL:
        raise NotFoundError(f"The only model is `{MODEL}`.")
    return Model()
