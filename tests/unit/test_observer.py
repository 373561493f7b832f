"""What is logged as the server's own fault."""

import asyncio

import pytest
from starlette.websockets import WebSocket

from dialogue_server.api.middleware.observer import Observer


@pytest.mark.parametrize("is_ours", [False, True])
def test_a_client_that_leaves_before_its_handshake_is_no_fault(caplog, is_ours):
    async def receive():
        return {"type": "websocket.connect"}

    async def send(message):
        raise ConnectionResetError

    async def route(*arguments):
        if is_ours:
            raise FileNotFoundError
        await WebSocket(*arguments).accept()

    scope = {"type": "websocket", "path": "/v1/watch", "headers": [], "query_string": b""}
    asyncio.run(Observer(route)(scope, receive, send))
    assert ("A request failed" in caplog.messages) == is_ours
