"""Metrics, the log, readiness, failures and shutdown, against the real HTTP server."""

import json
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from socket import create_connection

import pytest
from prometheus_client.parser import text_string_to_metric_families
from serving import bearer, fake_app, serving
from sqlalchemy import text
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from dialogue_server.api.logs import configure_log
from dialogue_server.settings import Settings


@pytest.fixture
def client(store):
    with serving(fake_app(store)) as opened:
        opened.agent = opened.server.config.app.state.service.engine.agent
        yield opened


@pytest.fixture
def read_log(capsys, monkeypatch):
    """Call it once the server has stopped. The log is left as it was found."""
    factory, own = (
        logging.getLogRecordFactory(),
        logging.getLogger("dialogue_server.api.middleware.observer"),
    )
    monkeypatch.setattr(logging.root, "handlers", [])

    def read_log():
        return [json.loads(line) for line in capsys.readouterr().err.splitlines()]

    read_log.start = lambda: configure_log(Settings(log_format="json"))
    yield read_log
    logging.setLogRecordFactory(factory)
    logging.captureWarnings(False)
    own.setLevel(logging.NOTSET)


def new_session(client, **request):
    return "/v1/sessions/" + client.post("/v1/sessions", **request).json()["id"]


def say(stream, words):
    stream.send(json.dumps({"type": "text", "text": words}))


def until(stream, *kinds):
    return next(event for event in map(json.loads, stream) if event["type"] in kinds)


def measure(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_each_turn_is_counted_once_by_stage(client):
    def counts():
        stages = ("heard", "affect", "causes", "first_clause", "total")
        return [
            *(measure(client, "empathos_turn_stage_seconds_count", stage=s) for s in stages),
            measure(client, "empathos_turns_total", input="text"),
        ]

    path, before = new_session(client), counts()
    client.post(f"{path}/turns", json={"text": "Hello"})
    with connect(f"{client.ws_url}{path}/stream?resume=true") as stream:
        say(stream, "And again")
        until(stream, "turn")
        stream.send(json.dumps({"type": "interrupt"}))
        assert until(stream, "turn")["turn"]["interrupted"]
        route = "WS /v1/sessions/{session_id}/stream"
        assert measure(client, "empathos_open_requests", route=route) >= 1
    assert counts() == [count + 2 for count in before]
    client.get("/v1/sessions/gerbil"), client.request("GERBIL", "/gerbil")
    assert "gerbil" not in client.get("/metrics").text.lower()
    assert measure(client, "empathos_requests_total", route="other", status="404") >= 1


def test_the_log_is_json_with_the_requests_id_and_none_of_the_words(store, read_log):
    read_log.start()
    app = fake_app(store)
    app.state.service.engine.agent.before_reading = lambda said: {}[said]
    with serving(app, headers=bearer(key := store.keys.create("nao", "robot"))) as client:
        path = new_session(client)
        answer = client.post(f"{path}/turns", json={"text": "gerbil"})
        given = client.get("/v1/sessions/gerbil?gerbil", headers={"x-request-id": "mine-1"})
        odd = client.get("/health", headers={"x-request-id": 'a "gerbil"'})
        with create_connection(("127.0.0.1", client.base_url.port)) as vanishing:
            vanishing.sendall(
                b"POST /v1/affect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
                b"Content-Type: application/json\r\nExpect: 100-continue\r\n\r\n"
            )
            vanishing.recv(100)
    lines = read_log()
    fault, request = [x for x in lines if x.get("request_id") == answer.headers["x-request-id"]]
    assert (answer.status_code, fault["traceback"].endswith("KeyError")) == (500, True)
    expected = {"status": 500, "key": "nao", "session": path.rpartition("/")[2]}
    assert expected.items() <= request.items()
    assert [line["status"] for line in lines if "status" in line] == [201, 500, 404, 499]
    assert [line for line in lines if line["level"] == "ERROR"] == [fault]
    assert (given.headers["x-request-id"], len(odd.headers["x-request-id"])) == ("mine-1", 32)
    assert not any(secret in json.dumps(lines) for secret in ("gerbil", key))


def test_a_server_without_its_database_is_healthy_but_not_ready(client, store):
    assert client.get("/ready").json()["status"] == "ready"
    with store.database.writing() as connection:
        connection.execute(text("DROP TABLE keys"))
    assert [client.get(route).status_code for route in ("/health", "/ready")] == [200, 503]
    answer = client.get("/v1/caller", headers=bearer("emp_0"))
    assert (answer.status_code, "keys" in answer.text) == (503, False)


def test_a_failed_turn_takes_down_no_other_conversation(client):
    client.agent.before_reading = lambda said: 1 / len(said.strip("x"))
    unlucky, streamed, posted = (new_session(client) for _ in range(3))
    with (
        connect(f"{client.ws_url}{unlucky}/stream") as failing,
        connect(f"{client.ws_url}{streamed}/stream") as sound,
    ):
        for index in (1, 2, 3):
            say(failing, "x"), say(sound, "Hello")
            assert client.post(f"{posted}/turns", json={"text": "x"}).status_code == 500
            assert client.post(f"{posted}/turns", json={"text": "Hi"}).json()["index"] == index
            assert until(failing, "error", "turn")["type"] == "error"
            assert until(sound, "error", "turn")["turn"]["index"] == index


def test_a_shutdown_lets_turns_finish_and_begins_no_more(client, store):
    entered, release = threading.Event(), threading.Event()
    client.agent.before_reading = lambda said: (entered.set(), release.wait(30))
    streamed, posted, resting = (new_session(client) for _ in range(3))
    with (
        connect(f"{client.ws_url}{streamed}/stream") as busy,
        connect(f"{client.ws_url}{resting}/stream") as idle,
        ThreadPoolExecutor() as pool,
    ):
        say(busy, "Hello")
        assert entered.wait(30)
        waiting = pool.submit(client.post, f"{posted}/turns", json={"text": "Hi"})
        route = "POST /v1/sessions/{session_id}/turns"
        while not measure(client, "empathos_open_requests", route=route):
            time.sleep(0.01)
        client.server.should_exit = True
        while (ready := client.get("/ready")).is_success:
            time.sleep(0.01)
        assert "shutting down" in ready.text
        assert client.post("/v1/sessions").status_code == 503
        release.set()
        assert until(busy, "turn")["turn"]["reply"] == waiting.result().json()["reply"] != ""
        for stream in (idle, busy):
            with pytest.raises(ConnectionClosed, match="1012"):
                list(stream)
    client.thread.join(30)
    assert not client.thread.is_alive()
    assert not store.load(streamed.rpartition("/")[2]).turns[0].interrupted


def test_a_shutdown_does_not_wait_for_ever(store):
    with (
        serving(fake_app(store, shutdown_seconds=0)) as client,
        connect(f"{client.ws_url}{new_session(client)}/stream?resume=true") as stream,
    ):
        say(stream, "Hello")
        until(stream, "turn")  # which this robot never finishes saying
        client.server.should_exit = True
        with pytest.raises(ConnectionClosed, match="1012"):
            list(stream)
