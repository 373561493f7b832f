"""A persona's conversations through the routes, with a real store and stand-in models."""

import logging
from contextlib import contextmanager
from datetime import timedelta

import pytest
from fakes import local_client
from lab import Lab
from serving import fake_app, wait_until
from starlette.websockets import WebSocketDisconnect

from dialogue_server.api.live import remembering
from dialogue_server.persona.pace import Pace

ROSIE = {"name": "Rosie", "greeting": "Hello, I'm Rosie.", "goodbye": "Cheerio."}
PET = "My pet is called Rex."


@pytest.fixture
def lab(store):
    return Lab(store)


@pytest.fixture
def client(store):
    with local_client(fake_app(store)) as client:
        client.engine = client.app.state.service.engine
        yield client


def begin(client, **body):
    return f"/v1/sessions/{client.post('/v1/sessions', json=body).raise_for_status().json()['id']}"


def say(client, path, text):
    return client.post(f"{path}/turns", json={"text": text})


@contextmanager
def stream(client, path, query=""):
    with client.websocket_connect(f"ws://localhost{path}/stream{query}") as socket:
        yield socket


def until(socket, kind):
    while (message := socket.receive_json())["type"] != kind:
        pass
    return message


def test_a_persona_and_tools_reach_the_writer(client):
    tool = {"type": "function", "function": {"name": "weather"}}
    say(client, begin(client, persona=ROSIE, tools=[tool]), "Hi.")
    [request] = client.engine.writer.requests
    assert (request.script.robot_name, request.tools[0].function.name) == ("Rosie", "weather")


@pytest.mark.parametrize(("body", "status"), [({}, 200), ({"persona": ROSIE}, 409)])
def test_a_turn_after_a_goodbye(client, body, status):
    assert say(client, path := begin(client, **body), "goodbye").json()["farewell"] == "asked"
    assert say(client, path, "One more thing.").status_code == status


def test_a_stream_is_greeted_and_is_closed_once_the_goodbye_has_been_said(client):
    with stream(client, path := begin(client, persona=ROSIE)) as socket:
        assert until(socket, "turn")["turn"]["reply"] == ROSIE["greeting"]
        socket.send_json({"type": "text", "text": "goodbye"})
        assert until(socket, "turn")["turn"]["reply"] == "Cheerio."

        def has_ended():
            client.engine.clock.now += 0.1
            return client.get(path).json()["ended_at"]

        wait_until(has_ended)
        with pytest.raises(WebSocketDisconnect) as closed:
            until(socket, "never")
    assert closed.value.code == 4410


def test_a_robot_that_resumes_is_told_the_greeting_and_not_made_to_say_it(client):
    with stream(client, path := begin(client), "?resume=true") as socket:
        socket.send_json({"type": "interrupt"})
        until(socket, "stop")
        equipment = {"persona": ROSIE, "profile": "children", "activity": "mood-check"}
        session = client.patch(path, json=equipment).json()
        assert (session["robot_name"], session["profile"]) == ("Rosie", "children")
        assert until(socket, "role")["introduction"] == session["introduction"] == ROSIE["greeting"]
        socket.send_json({"type": "text", "text": "Hi."})
        turn = until(socket, "turn")["turn"]
    assert (turn["index"], turn["activity"]["name"]) == (1, "mood-check")


def test_an_activity_begins_by_name_or_script_and_a_pause_ends_by_request(client):
    path, listed = begin(client), client.get("/v1/activities").json()
    assert [activity["name"] for activity in listed] == ["breathing", "mood-check", "reminiscence"]
    for body in ({"name": "Mood check"}, listed[1]):
        assert client.post(f"{path}/activity", json=body).json()["activity"]["state"] == "asking"
    for wrong, cause in [({"name": "mood-chek"}, "mean `mood-check`"), ({"steps": [{}]}, "one of")]:
        refusal = client.post(f"{path}/activity", json=wrong)
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True)
    assert say(client, path, "Five.").json()["score"]["value"] == 5
    script = {
        "steps": [{"say": "In."}, {"pause": 2}, {"say": "Out."}, {"pause": 1}, {"say": "So."}]
    }
    assert client.post(f"{path}/activity", json=script).json()["activity"]["pause"] == 2
    assert client.post(f"{path}/activity", json={}).json()["reply"] == "Out."
    assert client.post(f"{path}/activity").json()["reply"] == "So."


def test_a_stream_keeps_a_pause_even_if_its_link_drops(client):
    script = {"steps": [{"say": "In."}, {"pause": 0.01}, {"say": "Out."}]}
    with stream(client, path := begin(client)) as socket:
        assert client.post(f"{path}/activity", json=script).json()["reply"] == "In."
        assert until(socket, "say")["text"] == "In."
    client.engine.clock = iter(range(10**9)).__next__
    with stream(client, path, "?resume=true") as socket:
        assert until(socket, "say")["text"] == "Out."


@pytest.mark.parametrize("how", ["end", "wizard", "presence", "goodbye", "restart"])
def test_memories_are_drawn_however_a_visit_ends(client, lab, monkeypatch, how):
    person, other = lab.enrol(memory=True), lab.enrol()
    for participant in (other, person):
        say(client, path := begin(client, participant=participant), PET)
        bodies = {"end": None, "wizard": {"action": "end"}, "presence": {"state": "ended"}}
        if how in bodies:
            assert client.post(f"{path}/{how}", json=bodies[how]).status_code == 204
        elif how == "goodbye":
            say(client, path, how)
    if how == "restart":
        monkeypatch.setattr(remembering, "_ABANDONED", timedelta(0))
        fake_app(lab.store)
    wait_until(lambda: lab.store.memories.of(person))
    [memory] = lab.store.memories.of(person)
    assert (PET in memory.text, memory.session, memory.turn) == (True, path.split("/")[-1], 1)
    assert lab.store.memories.of(other) == []


def test_a_visit_that_was_never_ended_is_asked_after_and_can_be_forgotten(client, lab):
    lab.talk(person := lab.enrol(memory=True), PET)
    stranger = begin(client, participant=lab.enrol(memory=True))
    assert client.post(f"{stranger}/greeting").json() is None
    path = f"/v1/sessions/{lab.begin(person)}"
    assert client.post(f"{path}/greeting").json()["reply"].endswith("How is Rex?")
    say(client, path, "forget")
    assert (lab.store.memories.of(person), "Rex" in client.get(path).text) == ([], False)


def test_stop_recording_takes_effect_and_tells_the_operator(client, lab, caplog):
    path = begin(client, participant=(person := lab.enrol(audio=True)))
    with caplog.at_level(logging.WARNING):
        say(client, path, "stop_recording")
    assert "not to be recorded" in caplog.text
    assert client.get(path).json()["recording_stopped_at"]
    assert not lab.store.studies.participant(person).consent.audio


def test_a_participants_own_silence_outranks_the_robots(client, lab, monkeypatch):
    session = lab.store.load(lab.begin()).model_copy(update={"pace": Pace(silence_ms=1500)})
    monkeypatch.setattr(lab.store, "hold", lambda _id: session)
    with stream(client, f"/v1/sessions/{session.id}", "?silence_ms=700") as socket:
        socket.send_json({"type": "interrupt"})
        until(socket, "stop")
        [microphone] = [each.manager.microphone for each in client.app.state.streams]
        assert microphone._shortest_ms == 1500
