"""The app around stand-in models, for states that the real ones pass through too quickly."""

import threading
from concurrent.futures import ThreadPoolExecutor

from fakes import fake_engine, local_client

from dialogue_server.api.app import create_app
from dialogue_server.api.service import Service
from dialogue_server.settings import Settings


def test_every_route_says_503_while_loading():
    client = local_client(create_app(Settings()))
    for answer in (client.get("/health"), client.post("/v1/sessions")):
        assert answer.status_code == 503
        assert "loading" in answer.json()["detail"]


def test_the_server_answers_while_a_model_is_busy(store):
    engine, entered, release = fake_engine(store), threading.Event(), threading.Event()
    released = []
    engine.agent.before_reading = lambda said: (entered.set(), released.append(release.wait(30)))
    app = create_app(Settings(), Service(engine, None))
    with local_client(app) as client, ThreadPoolExecutor() as pool:
        slow = pool.submit(client.post, "/v1/affect", json={"text": "Hello"})
        assert entered.wait(30)
        assert client.post("/v1/sessions").status_code == 201
        release.set()
        assert slow.result().status_code == 200
    assert released == [True]


def test_a_failed_turn_is_reported_and_the_stream_goes_on(store):
    engine = fake_engine(store)
    engine.agent.before_reading = lambda said: 1 / len(said.strip("x"))
    client = local_client(create_app(Settings(), Service(engine, None)))
    with client.websocket_connect(f"/v1/sessions/{store.create('Nao', None).id}/stream") as stream:
        for text in ("x", "Hello"):
            stream.send_json({"type": "text", "text": text})
        kinds = [stream.receive_json()["type"] for _ in range(8)]
    assert kinds == ["heard", "error", "heard", "affect", "say", "say", "say", "turn"]
