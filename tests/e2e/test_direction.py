"""Tools' results and a conversation's end, over HTTP and over the stream."""

import pytest
from fakes import local_client
from serving import fake_app
from starlette.websockets import WebSocketDisconnect

from dialogue_server.conversation.tool_results import APOLOGY
from dialogue_server.persona.tools import ToolCall
from dialogue_server.writers.protocol import Writer


class Caller(Writer):
    name = "caller"

    def write(self, request):
        for result in request.aside.results:
            yield f"It is {result.content}."
        if not request.aside.results:
            request.report.calls.append(ToolCall(name="weather", arguments="{}"))


@pytest.fixture
def client(store):
    with local_client(fake_app(store)) as client:
        client.engine = client.app.state.service.engine
        client.engine.writer = Caller()
        client.path = f"/v1/sessions/{client.post('/v1/sessions').json()['id']}"
        yield client


def until(socket, kind):
    while (message := socket.receive_json())["type"] != kind:
        pass
    return message


def results_of(call, content="sunny"):
    return {"results": [{"id": call["id"], "content": content}]}


def test_a_result_is_used_once_and_a_retry_gets_the_same_turn(client):
    [call] = client.post(f"{client.path}/turns", json={"text": "Weather?"}).json()["tool_calls"]
    path, once = f"{client.path}/tool-results", {"Idempotency-Key": "1"}
    turn = client.post(path, json=results_of(call), headers=once).json()
    assert (turn["index"], turn["heard"], turn["reply"]) == (2, "", "It is sunny.")
    assert client.post(path, json=results_of(call), headers=once).json() == turn
    assert client.post(path, json=results_of(call)).status_code == 409


@pytest.mark.parametrize("by_request", [False, True])
def test_the_robot_says_a_result_whichever_way_it_comes(client, by_request):
    with client.websocket_connect(f"ws://localhost{client.path}/stream") as socket:
        socket.send_json({"type": "text", "text": "Weather?"})
        [call] = until(socket, "tool_calls")["calls"]
        if by_request:
            path = f"{client.path}/tool-results"
            assert client.post(path, json=results_of(call)).json()["reply"] == "It is sunny."
            assert client.post(path, json=results_of(call)).status_code == 409
        else:
            socket.send_json({"type": "tool_results", **results_of(call)})
        assert until(socket, "say")["text"] == "It is sunny."


def test_a_call_that_is_never_answered_gets_an_apology(client):
    with client.websocket_connect(f"ws://localhost{client.path}/stream") as socket:
        socket.send_json({"type": "text", "text": "Weather?"})
        [call] = until(socket, "tool_calls")["calls"]
        client.engine.clock.now += client.engine.settings.tool_seconds
        assert until(socket, "say")["text"] == APOLOGY[0]
        socket.send_json({"type": "tool_results", **results_of(call)})
        assert "timed out" in until(socket, "error")["detail"]


def test_ending_closes_the_stream_and_may_be_repeated(client):
    with client.websocket_connect(f"ws://localhost{client.path}/stream") as socket:
        assert [client.post(f"{client.path}/end").status_code for _ in range(2)] == [204, 204]
        with pytest.raises(WebSocketDisconnect) as closed:
            until(socket, "never")
    assert closed.value.code == 4410
    assert client.post(f"{client.path}/turns", json={"text": "Hello?"}).status_code == 409
    assert client.post("/v1/sessions/unknown/end").status_code == 404
