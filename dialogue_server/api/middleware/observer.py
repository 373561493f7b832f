"""Around every request: its id, its line in the log, its metrics, and a net for its failure."""

import logging
import re
import time
import uuid
from contextlib import suppress

from fastapi.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dialogue_server.api import metrics
from dialogue_server.api.logs import REQUEST_ID
from dialogue_server.api.middleware.rules import route_of
from dialogue_server.api.problems import CLIENT_GONE, FAULT, problem

log = logging.getLogger(__name__)

_POLLED = ("GET /health", "GET /ready", "GET /metrics", "GET /console/{path:path}")
_BEGINNINGS = {"websocket.accept": 101, "websocket.close": 403}


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection, began, status = HTTPConnection(scope), time.monotonic(), 0
        connection.state.route = route = route_of(scope)
        given = connection.headers.get("x-request-id", "")
        request_id = given if re.fullmatch(r"[\w.:-]{1,64}", given, re.ASCII) else uuid.uuid4().hex

        gone: OSError | None = None

        async def marked(message: Message) -> None:
            nonlocal status, gone
            if not status:
                status = message.get("status") or _BEGINNINGS[message["type"]]
                headers = [*(message.get("headers") or []), (b"x-request-id", request_id.encode())]
                message = {**message, "headers": headers}
            try:
                await send(message)
            except OSError as error:  # which is how ASGI says that the client has left
                gone = error
                raise

        token = REQUEST_ID.set(request_id)
        try:
            with metrics.OPEN.labels(route.name).track_inprogress():
                await self._app(scope, receive, marked)
        except Exception as error:
            if error is gone:
                status = CLIENT_GONE
                return
            log.exception("A request failed")
            with suppress(OSError, RuntimeError):  # the client may have gone
                if not status:
                    await problem(connection, 500, FAULT)(scope, receive, marked)
                elif status == 101:
                    await send({"type": "websocket.close", "code": 1011, "reason": FAULT})
        finally:
            _record(connection, status or CLIENT_GONE, time.monotonic() - began)
            REQUEST_ID.reset(token)


def _record(connection: HTTPConnection, status: int, seconds: float) -> None:
    route, caller = connection.state.route, getattr(connection.state, "caller", None)
    metrics.REQUESTS.labels(route.name, status).inc()
    if connection.scope["type"] == "http":
        metrics.REQUEST_SECONDS.labels(route.name).observe(seconds)
    if route.name in _POLLED and status not in (401, 403):
        return
    # Never the path itself, where a careless client might put a person's words.
    session_id = route.values.get("session_id") or connection.query_params.get("session", "")
    fields = {
        "route": route.name,
        "status": status,
        "ms": round(1000 * seconds),
        "session": session_id if re.fullmatch("[0-9a-f]{32}", session_id) else None,
        "key": caller and caller.owner,
        "peer": connection.client and connection.client.host,
    }
    log.info("Request", extra={"fields": fields})
