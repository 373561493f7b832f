from typing import Any

from fastapi import Depends, FastAPI
from fastapi.responses import RedirectResponse

from dialogue_server.api import metrics, stream
from dialogue_server.api.middleware.gate import Gate
from dialogue_server.api.middleware.observer import Observer
from dialogue_server.api.middleware.queries import check_query
from dialogue_server.api.middleware.rules import RULES, Rule
from dialogue_server.api.openai import routes as openai
from dialogue_server.api.openai.chat.threads import Threads
from dialogue_server.api.problems import answer_problems
from dialogue_server.api.routers import (
    console,
    direction,
    exports,
    filing,
    memories,
    monitoring,
    own_replies,
    personas,
    review,
    robot_reports,
    sign_in,
    studies,
    watch,
    wizard,
)
from dialogue_server.api.routers import sessions as routes
from dialogue_server.api.schemas import Problem
from dialogue_server.api.service import Service
from dialogue_server.settings import Settings

_DESCRIPTION = """Empathetic dialogue for robots. Start a session, then post turns to it.

For live audio and replies clause by clause, open the WebSocket `/v1/sessions/{id}/stream`."""
_PARTS = (
    *(routes, stream, robot_reports, watch, wizard, filing, review, studies),
    *(exports, console, sign_in, monitoring, direction, own_replies, memories, personas),
)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the keys, which FastAPI does not see because the gate checks them."""
        document = super().openapi()
        scheme = {"type": "http", "scheme": "bearer", "description": "Loopback needs none."}
        document["components"]["securitySchemes"] = {"key": scheme}
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                if RULES.get(f"{method.upper()} {path}") is not Rule.OPEN:
                    operation["security"] = [{"key": []}, {}]
        return document


def create_app(settings: Settings, service: Service | None = None) -> FastAPI:
    """Its routes answer 503 until it has a service."""
    app = _App(
        title="Empathos",
        version=monitoring.VERSION,
        description=_DESCRIPTION,
        responses={
            "4XX": {"model": Problem, "description": "Refused. The conversation goes on."},
            503: {"model": Problem, "description": "Loading, full or shutting down."},
            507: {"model": Problem, "description": "The records cannot be used."},
        },
        dependencies=[Depends(check_query)],
        docs_url=None,  # both viewers would load their scripts from another host
        redoc_url=None,
    )
    app.state.service, app.state.streams, app.state.draining = None, set(), False
    app.state.threads = Threads()
    for part in (*_PARTS, openai):
        app.include_router(part.router)
    app.mount("/console", console.ConsoleFiles())
    app.get("/", include_in_schema=False)(lambda: RedirectResponse("/console/"))
    answer_problems(app)
    app.add_middleware(Gate, settings=settings)
    app.add_middleware(Observer)
    if service:
        start_serving(app, service)
    return app


def start_serving(app: FastAPI, service: Service) -> None:
    service.engine.on_turn = metrics.count_turn
    metrics.CAPACITY.set(service.engine.capacity)
    app.state.service = service
