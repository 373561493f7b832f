"""Letting a request in, before any of its body is read."""

from contextlib import ExitStack
from functools import partial
from hashlib import sha256

from fastapi import HTTPException
from fastapi.requests import HTTPConnection
from starlette.concurrency import run_in_threadpool
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from dialogue_server.api.middleware.bodies import limited_body
from dialogue_server.api.middleware.callers import Caller, holder_of, key_of, subprotocols_of
from dialogue_server.api.middleware.rate_limits import RateLimits
from dialogue_server.api.middleware.rules import Route, Rule
from dialogue_server.api.middleware.sockets import LimitedSocket
from dialogue_server.api.problems import REFUSALS, database_needed, is_openais, refusal
from dialogue_server.api.service import loaded_service
from dialogue_server.settings import Settings

_ROLE_OF = {Rule.CALLER: "robot", Rule.OWNER: "robot", Rule.MONITOR: "monitor"}
_SPEECH = ("POST /v1/speech", "POST /v1/audio/speech")
_TO_THE_END = ("GET /health", "GET /metrics", *_SPEECH)  # a last reply may need its voice
_HEARS_A_PERSON = (
    *("POST /v1/sessions", "POST /v1/sessions/{session_id}/turns", "POST /v1/affect"),
    *("WS /v1/sessions/{session_id}/stream", "WS /v1/realtime", "POST /v1/chat/completions"),
    *("POST /v1/responses", "POST /v1/audio/transcriptions", *_SPEECH),
)
_SUBPROTOCOL = "realtime"
_LISTENS_ONLY = "WS /v1/watch"


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings, self._rate_limits = app, settings, RateLimits(settings)
        # Any page may ask: without a key it is refused, and no cookie counts.
        self._for_any_page = CORSMiddleware(
            self._guard,
            allow_origins=["*"],
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["*"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        guard = self._for_any_page if is_openais(scope) else self._guard
        await guard(scope, receive, send)

    async def _guard(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection, settings = HTTPConnection(scope), self._settings
        route: Route = connection.state.route
        with ExitStack() as held:
            try:
                key = await self._admit(connection, route, held)
            except REFUSALS as error:
                return await refusal(connection, error)(scope, receive, send)
            if scope["type"] == "websocket":
                idle = None if route.name == _LISTENS_ONLY else settings.idle_seconds
                service = scope["app"].state.service
                find = partial(holder_of, key, service.store) if key else None
                check = partial(service.journal.promptly, find) if find else None
                # A browser hangs up unless one that it offered is chosen. The other is its key.
                chosen = _SUBPROTOCOL if _SUBPROTOCOL in subprotocols_of(connection) else None
                socket = LimitedSocket(receive, send, idle, check, chosen)
                receive, send = socket.receive, socket.send
            elif scope["method"] in ("POST", "PUT", "PATCH"):
                receive = limited_body(connection, receive, settings.max_megabytes)
            await self._app(scope, receive, send)

    async def _admit(self, connection: HTTPConnection, route: Route, held: ExitStack) -> str | None:
        """Returns the key that let it in."""
        if connection.app.state.draining and route.name not in _TO_THE_END:
            raise HTTPException(503, "The server is shutting down.", {"Retry-After": "2"})
        if route.rule is Rule.OPEN:
            return None
        caller = Caller(owner=None, role="operator")
        if key := key_of(connection, self._settings.keyless_loopback):
            service = await loaded_service(connection)
            find = partial(holder_of, key, service.store)
            if (
                route.name in _HEARS_A_PERSON
            ):  # a key that was good stays so while none can be checked
                find = partial(service.journal.recall, ("key", sha256(key.encode()).digest()), find)
            with database_needed():
                caller = await run_in_threadpool(find)
        connection.state.caller, connection.state.key = caller, key
        is_stream = connection.scope["type"] == "websocket"
        held.enter_context(self._rate_limits.spent_by(caller, is_stream))
        if caller.is_operator:
            return key
        if caller.role != (needed := _ROLE_OF.get(route.rule, "operator")):
            raise HTTPException(403, f"This needs a key of the role {needed}, not {caller.role}.")
        if route.rule is Rule.OWNER:
            session_id = route.values["session_id"]
            service = await loaded_service(connection)
            await run_in_threadpool(service.check_owns, caller.owner, session_id)
        return key
