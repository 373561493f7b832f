"""Serving the console's files."""

from fastapi import APIRouter, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.types import Scope

from dialogue_server.affect.circumplex import SERVING_TABLE, Point
from dialogue_server.api.service import LoadedService
from dialogue_server.console import PAGES
from dialogue_server.conversation.conditions import PRESETS, Condition

router = APIRouter(tags=["console"])

# The browser itself then refuses other hosts, and any script that is not one of our files.
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


class ConsoleFiles(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=PAGES, html=True)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update({"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"})
        return response


class Facts(BaseModel):
    emotions: dict[str, Point]
    presets: list[Condition]
    voice_emotion: bool
    max_characters: int


@router.get("/v1/facts")
def get_facts(service: LoadedService) -> Facts:
    """The emotions and their points, the ready-made conditions, and what a client must know."""
    settings = service.engine.settings
    return Facts(
        emotions=SERVING_TABLE,
        presets=[Condition.model_validate(name) for name in PRESETS],
        voice_emotion=settings.voice_emotion,
        max_characters=settings.max_characters,
    )
