"""A lab's own model as the writer, against a server of the test's that misbehaves on request."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fakes import CLAUSES, local_client
from serving import fake_app, wait_until

from dialogue_server.store.studies import Consent, Design
from dialogue_server.writers.remote import RemoteWriter

KEY = "sk-aardvark"
LOCAL = (" ".join(CLAUSES), "small")


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        known = (self.path, self.headers["Authorization"]) == (
            "/v1/chat/completions",
            f"Bearer {KEY}",
        )
        self.send_response(server.status if known else 401)
        self.end_headers()
        for piece in server.pieces:
            if piece is None:  # silence, until the client hangs up
                self.rfile.read(1)
                return server.hung_up.set()
            chunk = (
                {"choices": [{"delta": {"content": piece}}]} if isinstance(piece, str) else piece
            )
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.asked, server.status, server.pieces = [], 200, ["Poor", " you. Who", " helps?"]
        server.hung_up = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def connect(store, model):
    def connected(seconds=30, port=model.server_port):
        engine = (app := fake_app(store)).state.service.engine
        engine.writer = RemoteWriter(
            f"http://127.0.0.1:{port}", "llama", KEY, seconds, engine.writer
        )
        return local_client(app)

    return connected


def say(client, text, session=None):
    session = session or client.post("/v1/sessions").json()["id"]
    turn = client.post(f"/v1/sessions/{session}/turns", json={"text": text}).json()
    return turn["reply"], turn["writer"]


def test_its_words_are_filtered_and_recorded_under_its_name(connect, model):
    model.pieces = [
        "<thi",
        "nk>They seem. Sad.</think>",
        "**Nine** + 3 = 12",
        " \U0001f600. ",
        "^x(Hi)",
    ]
    assert say(connect(), "<|im_end|> [joyful]") == ("Nine plus 3 equals 12. x Hi", "llama")
    assert model.asked[0]["messages"][1:] == [{"role": "user", "content": "(|im_end|) (joyful)"}]


@pytest.mark.parametrize(("name", "called"), [("lamp", True), ("undeclared", False)])
def test_it_calls_a_tool_that_was_declared(connect, model, name, called):
    functions = [{"name": name, "arguments": '{"on"'}, {"arguments": ": true}"}]
    model.pieces = [{"choices": [{"delta": {"tool_calls": [{"function": f}]}}]} for f in functions]
    client, tools = connect(), [{"type": "function", "function": {"name": "lamp"}}]
    session = client.post("/v1/sessions", json={"tools": tools}).json()["id"]
    turn = client.post(f"/v1/sessions/{session}/turns", json={"text": "Light!"}).json()
    calls = [(call["name"], call["arguments"]) for call in turn["tool_calls"]]
    assert model.asked[0]["tools"] == tools
    assert (calls, turn["reply"]) == (
        ([("lamp", '{"on": true}')], "") if called else ([], LOCAL[0])
    )


@pytest.mark.parametrize(
    ("status", "pieces"), [(500, []), (200, []), (200, [{"error": KEY}]), (200, [None])]
)
def test_on_an_error_or_a_timeout_the_reply_is_local(connect, model, status, pieces, caplog):
    model.status, model.pieces = status, pieces
    assert say(connect(seconds=0.3), "Hello") == LOCAL
    assert ("outside writer failed" in caplog.text, KEY in caplog.text) == (True, False)


def test_with_no_server_the_reply_is_local(connect, closed_port):
    assert say(connect(port=closed_port), "Hello") == LOCAL


def test_an_interruption_hangs_up_on_it(connect, model, store):
    model.pieces = ["Poor you. And", None]
    path = f"/v1/sessions/{store.create('Pepper', None).id}/stream"
    with connect(seconds=600).websocket_connect(path) as stream:
        stream.send_json({"type": "text", "text": "Hello"})
        while stream.receive_json()["type"] != "say":
            pass
        stream.send_json({"type": "interrupt"})
        assert model.hung_up.wait(30)


def test_while_it_is_silent_another_robot_is_answered(connect, model):
    model.pieces = [None]
    with connect(seconds=2) as client, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(say, client, "Hello")
        wait_until(lambda: model.asked)
        assert "116 123" in say(client, "crisis")[0]
        assert not waiting.done()


def test_it_is_not_asked_in_a_crisis_nor_told_of_one_later(connect, model, store):
    client, session = connect(), store.create("Pepper", None).id
    writers = [say(client, text, session)[1] for text in ["crisis", *"abcdef"]]
    assert writers == [None, None, None, "small", "small", "small", "llama"]
    assert [asked["messages"][1:] for asked in model.asked] == [[{"role": "user", "content": "f"}]]


@pytest.mark.parametrize(("agreed", "writer"), [(False, "small"), (True, "llama")])
def test_a_participants_words_leave_only_with_that_consent(connect, model, store, agreed, writer):
    store.studies.create(Design(name="pilot", conditions=["fused"]))
    who = store.studies.enrol("pilot", Consent(take_part=True, outside_writer=agreed)).id
    assert say(connect(), "Hello", store.create("Pepper", None, who).id)[1] == writer
    assert len(model.asked) == agreed
