"""A console on one server, and a robot on another. Real PostgreSQL, with stand-in models."""

import time
from contextlib import ExitStack, closing

import pytest
from fakes import fake_engine, local_client
from sqlalchemy import text

from dialogue_server.api.app import create_app
from dialogue_server.api.live import fleet
from dialogue_server.api.routers import watch
from dialogue_server.api.service import Service
from dialogue_server.settings import Settings
from dialogue_server.store import pubsub as pubsub
from dialogue_server.store.store import Store


@pytest.fixture
def servers(postgresql, tmp_path, monkeypatch):
    monkeypatch.setattr(fleet, "_CALL_SECONDS", 0.1)
    monkeypatch.setattr(watch, "_ROSTER_SECONDS", 0.1)
    monkeypatch.setattr(fleet, "_GONE_SECONDS", 1.0)
    with ExitStack() as stack:
        stores = [stack.enter_context(closing(Store(tmp_path, postgresql))) for _ in range(2)]
        apps = [create_app(Settings(), Service(fake_engine(store), None)) for store in stores]
        yield [stack.enter_context(local_client(app)) for app in apps]


def next_news(console, kind, wanted=lambda news: True):
    deadline = time.monotonic() + 20  # rosters keep coming
    while time.monotonic() < deadline:
        news = console.receive_json()
        if news.get("event", news)["type"] == kind and wanted(news):
            return news
    pytest.fail(f"No such {kind} came")


def links(roster):
    return [(each["id"], each["link"]) for each in roster["conversations"]]


def test_a_console_follows_a_conversation_on_another_server(servers):
    here, there = servers
    talk = there.post("/v1/sessions").json()["id"]
    path, long_words = f"/v1/sessions/{talk}", "😢" * 2000
    with here.websocket_connect("/v1/watch") as console:
        with there.websocket_connect(f"{path}/stream") as robot:
            next_news(console, "roster", lambda roster: links(roster) == [(talk, "connected")])
            robot.send_json({"type": "text", "text": "crisis"})
            assert next_news(console, "alarm")["alert"]["session"] == talk
            next_news(console, "turn")
            there.delete(f"/v1/alerts/{talk}/1")
            assert next_news(console, "changed")["deleted"] == []
            there.post(f"{path}/wizard", json={"action": "mode", "mode": "approval"})
            robot.send_json({"type": "text", "text": long_words})
            assert next_news(console, "proposed")["event"]["turn"]["heard"] == long_words
            assert next_news(console, "roster")["conversations"][0]["proposal"]["index"] == 2
            robot.send_json({"type": "interrupt"})
            next_news(console, "turn")
        here.delete(path)
        assert next_news(console, "changed")["deleted"] == [talk]
        next_news(console, "roster", lambda roster: not links(roster))
    with there.websocket_connect("/v1/watch") as console:
        next_news(console, "roster", lambda roster: not links(roster))


def test_a_conversation_that_moved_is_listed_once_and_a_dead_server_not_at_all(servers):
    here, there = servers
    moved, left = (there.post("/v1/sessions").json()["id"] for _ in range(2))
    for talk in (moved, left):
        there.post(f"/v1/sessions/{talk}/turns", json={"text": "Hello"})
    with (
        here.websocket_connect("/v1/watch") as console,
        here.websocket_connect(f"/v1/sessions/{moved}/stream"),
    ):
        both = [(moved, "connected"), (left, "http")]
        next_news(console, "roster", lambda roster: links(roster) == both)
        there.app.state.service.store.close()
        next_news(console, "roster", lambda roster: links(roster) == both[:1])


def test_after_the_database_drops_its_connections_the_console_looks_for_missed_alerts(servers):
    here, there = servers
    talk = there.post("/v1/sessions").json()["id"]
    there.post(f"/v1/sessions/{talk}/turns", json={"text": "Hello"})
    with here.websocket_connect("/v1/watch") as console:
        next_news(console, "roster", links)
        with here.app.state.service.store.database.reading() as connection:
            listeners = "datname = current_database() AND query LIKE 'LISTEN%'"
            ending = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {listeners}"
            assert connection.scalars(text(ending)).all() == [True, True]
        next_news(console, "changed")
        later = there.post("/v1/sessions").json()["id"]
        there.post(f"/v1/sessions/{later}/turns", json={"text": "Hello"})
        next_news(console, "roster", lambda roster: (later, "http") in links(roster))


def test_bulletins_of_any_length_arrive_whole_and_in_order_even_if_alike(postgresql, tmp_path):
    messages = ["same", "same", "$+ ';\\", *("😢" * length for length in (1899, 1900, 1901, 9500))]
    with (
        closing(Store(tmp_path, postgresql)) as store,
        closing(pubsub.listen(store.database, "ours")) as arriving,
    ):
        assert next(arriving) is None
        pubsub.post(store.database, [("theirs", "no"), *(("ours", m) for m in messages)])
        assert [next(arriving) for _ in messages] == messages
