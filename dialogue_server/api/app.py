from fastapi import FastAPI
from fastapi.responses import RedirectResponse

from dialogue_server.api import console, exports, review, routes, stream, studies, watch, wizard
from dialogue_server.api.problems import answer_problems
from dialogue_server.api.service import Service
from dialogue_server.settings import Settings

_DESCRIPTION = """Empathetic dialogue for robots. Start a session, then post turns to it.

For live audio and replies clause by clause, open the WebSocket `/v1/sessions/{id}/stream`."""


def create_app(settings: Settings, service: Service | None = None) -> FastAPI:
    """Every route answers 503 until `app.state.service` is set."""
    app = FastAPI(title="Empathos", version=routes.VERSION, description=_DESCRIPTION)
    app.state.service, app.state.streams = service, set()
    for part in (routes, stream, watch, wizard, review, studies, exports, console):
        app.include_router(part.router)
    app.mount("/console", console.ConsoleFiles())
    app.get("/", include_in_schema=False)(lambda: RedirectResponse("/console/"))
    answer_problems(app, settings.max_megabytes)
    return app
