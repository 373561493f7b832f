"""Watching, directing and reviewing, through the real app and store with stand-in models."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from fakes import MemoryStore, local_client
from lab import Lab
from starlette.websockets import WebSocketDisconnect
from talk import Talk, kinds, silence, vowel

from audio_affect.sound import to_pcm
from dialogue_server.api.app import create_app
from dialogue_server.api.service import Service
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.utterance import Line
from dialogue_server.settings import Settings

DRAFT = "First. Second. Third."


def until(socket, kind):
    events = [socket.receive_json()]
    while events[-1].get("event", events[-1])["type"] != kind:
        events.append(socket.receive_json())
    return events


def client_of(lab):
    return local_client(create_app(Settings(), Service(lab.engine, None)))


@pytest.fixture
def lab(store):
    return Lab(store)


@pytest.fixture
def client(lab):
    with client_of(lab) as client:
        yield client


class Room:
    """A robot on the stream, and an operator who watches."""

    def __init__(self, client, path, robot, watcher):
        self.client, self.path, self.robot, self.watcher = client, path, robot, watcher

    def order(self, action, **details):
        return self.client.post(f"{self.path}/wizard", json={"action": action, **details})

    def hear(self, text, kind="turn"):
        self.robot.send_json({"type": "text", "text": text})
        return until(self.watcher, kind)[-1]["event"]["turn"]


@pytest.fixture
def room(client):
    path = f"/v1/sessions/{client.post('/v1/sessions').json()['id']}"
    with client.websocket_connect("/v1/watch") as watcher:
        until(watcher, "roster")
        with client.websocket_connect(f"{path}/stream") as robot:
            robot.send_json({"type": "interrupt"})
            until(robot, "stop")
            yield Room(client, path, robot, watcher)


@pytest.mark.parametrize(
    ("action", "text", "clauses", "author"),
    [
        ("approve", None, ["First.", "Second.", "Third."], "approved"),
        ("edit", "First. Last!", ["First.", "Last!"], "edited"),
        ("replace", " Oh,\ndear. ", ["Oh, dear."], "operator"),
    ],
)
def test_a_reply_waits_for_the_operator_and_its_author_is_recorded(
    room, action, text, clauses, author
):
    room.order("mode", mode="approval")
    assert room.hear("Hello", "proposed")["draft"] == DRAFT
    words = {"text": text} if text else {}
    assert room.order(action, turn=2, **words).status_code == 409
    assert room.order("approve", turn=1, text="Not the draft.").status_code == 422
    assert room.order(action, turn=1, **words).status_code == 204
    heard, affect, *says, done = (e for e in until(room.robot, "turn") if e["type"] != "cue")
    assert (heard["type"], affect["type"], [say["text"] for say in says]) == (
        "heard",
        "affect",
        clauses,
    )
    assert room.order(action, turn=1, **words).status_code == 409
    record = room.client.get(f"{room.path}/turns").json()
    assert [(t["reply"], t["author"], t["draft"]) for t in record["turns"]] == [
        (done["turn"]["reply"], author, DRAFT)
    ]
    assert [(a["action"], a["value"]) for a in record["actions"]] == [
        ("mode", "approval"),
        (action, "1"),
    ]


def test_a_waiting_reply_is_shown_to_a_late_watcher_and_can_be_stopped_or_released(room):
    room.order("mode", mode="approval")
    room.hear("Hello", "proposed")
    with room.client.websocket_connect("/v1/watch") as late:
        (live,) = late.receive_json()["conversations"]
    assert (live["link"], live["mode"], live["proposal"]["draft"]) == (
        "connected",
        "approval",
        DRAFT,
    )
    room.order("stop")
    stopped = until(room.robot, "turn")[-1]["turn"]
    assert (stopped["heard"], stopped["reply"], stopped["author"]) == ("Hello", "", None)
    room.hear("Anyone there?", "proposed")
    room.order("mode", mode="automatic")
    assert until(room.robot, "turn")[-1]["turn"]["author"] == "agent"


@pytest.mark.parametrize("order", [{"action": "approve", "turn": 1}, {"action": "mode"}])
def test_fixed_words_that_are_let_through_are_not_recorded_as_the_agents(room, lab, order):
    lab.engine.detector.concern = lambda text, before: "medical"
    room.order("mode", mode="approval")
    draft = room.hear("Which pills should I take?", "proposed")["draft"]
    room.order(**order, **({} if "turn" in order else {"mode": "automatic"}))
    turn = until(room.robot, "turn")[-1]["turn"]
    assert (turn["reply"], turn["author"], draft == DRAFT) == (draft, "fixed", False)


def test_words_that_cannot_be_said_over_the_person_are_refused_aloud(room):
    for sound in (silence(0.5), vowel(0.6)):
        room.robot.send_bytes(to_pcm(sound))
    until(room.robot, "speech_started")
    refusal = room.order("say", text="Excuse me.")
    assert (refusal.status_code, "is talking" in refusal.text) == (409, True)
    assert room.client.get(f"{room.path}/turns").json()["actions"] == []


def test_what_the_robot_played_and_who_is_there_are_kept_and_shown(room, lab):
    turn = room.hear("Hello")
    played = room.client.put(f"{room.path}/turns/1/played", json={"gestures": ["nod", "bow"]})
    lab.store.save_turn(room.path.rpartition("/")[2], Turn(**turn | {"interrupted": True}))
    present = room.client.post(f"{room.path}/presence", json={"state": "unsure"})
    assert (played.status_code, present.status_code) == (204, 204)
    record = room.client.get(f"{room.path}/turns").json()
    assert record["turns"][0]["played"] == ["nod", "bow"]
    assert [(a["action"], a["value"]) for a in record["actions"]] == [("presence", "unsure")]
    with room.client.websocket_connect("/v1/watch") as late:
        assert late.receive_json()["conversations"][0]["presence"] == "unsure"
    assert room.client.put(f"{room.path}/turns/2/played", json={"gestures": []}).status_code == 404
    assert room.client.post(f"{room.path}/presence", json={"state": "gone"}).status_code == 422


def test_each_kind_of_alert_is_listed_as_what_it_is(client, lab):
    turn, kinds = lab.say(session_id := lab.begin(), "Hello"), ["crisis", "emergency", "assistance"]
    for index, kind in enumerate(kinds, 2):
        lab.store.save_turn(session_id, turn.model_copy(update={"index": index, "safety": kind}))
    assert [alert["kind"] for alert in client.get("/v1/alerts").json()] == kinds[::-1]
    client.delete(f"/v1/alerts/{session_id}/4")
    assert len(client.get("/v1/alerts").json()) == 2
    client.put(f"/v1/alerts/{session_id}/4")
    assert len(client.get("/v1/alerts").json()) == 3


def test_a_stale_change_of_consent_grants_nothing_but_always_withdraws(client, lab):
    def change(**parts):
        return client.patch(f"/v1/participants/{person}/consent", json=parts | {"based_on": seen})

    person = lab.enrol(audio=True)
    seen = client.get("/v1/studies/pilot/participants").json()[0]["consented_at"]
    assert change(training=True).status_code == 200
    statuses = [change(take_part=False).status_code, change(memory=True).status_code]
    agreed = [part for part, given in lab.store.studies.participant(person).consent if given]
    assert (statuses, agreed) == ([200, 409], ["audio", "training"])


def test_two_reviewers_keep_each_others_work(client, lab):
    session = f"/v1/sessions/{lab.talk(None, 'Hello')}"
    path, blank = f"{session}/turns/1/review", {"emotion": None, "reply": None, "note": None}
    client.patch(path, json={"emotion": "sad", "reply": "Oh dear.", "based_on": blank})
    both = client.patch(path, json={"note": "Shy", "based_on": blank}).json()
    assert both == {"emotion": "sad", "reply": "Oh dear.", "note": "Shy"}
    assert client.patch(path, json={"reply": "Hm.", "based_on": blank}).status_code == 409
    notes = [{"note": "One", "based_on": None}, {"note": "Two", "based_on": None}, {"note": "3"}]
    assert [client.put(f"{session}/note", json=n).status_code for n in notes] == [204, 409, 204]


def test_a_muted_robot_listens_and_says_only_the_operators_words(room, lab):
    room.order("mode", mode="muted")
    assert [room.hear("Hello")["index"] for _ in range(2)] == [1, 2]
    room.order("say", text="I am here.")
    events = until(room.robot, "say") + until(room.robot, "turn")
    assert [event["text"] for event in events if event["type"] == "say"] == ["I am here."]
    until(room.watcher, "turn")
    room.order("mode", mode="automatic")
    assert room.hear("Good")["reply"] == DRAFT
    assert lab.engine.agent.scripts[-1].exchanges[-2:] == [("Hello", ""), ("", "I am here.")]
    assert room.order("say", text=" ").status_code == 422


def test_the_operators_words_do_not_shorten_the_care_after_a_crisis(room):
    room.hear("crisis")
    for _ in range(2):
        room.order("say", text="Someone is coming.")
        until(room.watcher, "turn")
    assert "what you told me matters" in room.hear("All right")["reply"]


def test_an_expression_reaches_the_robot_and_ending_closes_its_stream(room):
    room.order("express", expression="joyful")
    assert until(room.robot, "express")[-1]["behaviour"]["gesture"] == "celebrate"
    room.order("end")
    assert room.client.post(f"{room.path}/turns", json={"text": "Hi"}).status_code == 409
    assert "ended" in until(room.robot, "error")[-1]["detail"]
    with pytest.raises(WebSocketDisconnect) as closing:
        room.robot.receive_json()
    assert closing.value.code == 4410
    assert room.order("dance").status_code == 422


def test_assigning_a_live_conversation_brings_its_condition_and_greeting(room, lab):
    lab.talk(person := lab.enrol("no-gestures", memory=True), "Hello")
    assert room.client.put(f"{room.path}/participant", json={"participant": person}).is_success
    say = until(room.robot, "say")[-1]
    assert (say["text"], say["behaviour"]["gesture"]) == ("Welcome back.", None)


def test_a_spoken_turn_keeps_its_head_start_until_it_is_approved():
    talk = Talk(MemoryStore())
    talk.store.session.mode = "approval"
    talk.play(vowel(0.6), silence(1.5))
    assert kinds(talk.events) == ["speech_started", "heard", "affect", "proposed"]
    assert talk.history() == [("I'm fine.", "", True)]
    assert talk.manager.decide(1, Line("Good.", "edited"))
    talk.play(silence(0.1))
    assert talk.history() == [("I'm fine.", "Good.", False)]


def test_speaking_again_withdraws_the_waiting_reply():
    talk = Talk(MemoryStore())
    talk.store.session.mode = "approval"
    talk.play(vowel(0.6), silence(1.5))
    talk.hears("Actually my cat ran away.")
    talk.play(vowel(1.2), silence(1.5))
    assert not talk.manager.decide(1, Line(DRAFT, "approved"))
    assert talk.manager.decide(2, Line(DRAFT, "approved"))


def test_http_cannot_bypass_the_operator_or_double_a_turn(client, lab):
    waiting = client.post(
        f"/v1/sessions/{lab.begin(lab.enrol('wizard'))}/turns", json={"text": "Hi"}
    )
    assert (waiting.status_code, "use the stream" in waiting.text) == (409, True)
    path = f"/v1/sessions/{lab.begin()}/turns"
    tries = [(1, "Hi"), (1, "Hi"), (1, "Other"), (3, "Hi"), (2, "Hi")]
    answers = [client.post(path, params={"index": n}, json={"text": text}) for n, text in tries]
    assert [answer.status_code for answer in answers] == [200, 200, 409, 409, 200]
    assert (answers[0].json(), len(client.get(path).json()["turns"])) == (answers[1].json(), 2)


def test_another_site_cannot_watch(client):
    other = {"origin": "http://127.0.0.1:1"}
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/v1/watch", headers=other):
        pass


def test_a_crisis_calls_the_webhook_until_it_answers_and_stays_until_acknowledged(store, caplog):
    calls, statuses = queue.Queue(), [500, 200]

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(statuses.pop(0))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        lab = Lab(store, crisis_webhook=f"http://127.0.0.1:{hook.server_port}/secret")
        lab.engine.detector.concern = lambda text, before: "crisis"
        client, session_id = client_of(lab), lab.talk(None, "aardvark")
        first, second = calls.get(timeout=30), calls.get(timeout=30)
        hook.shutdown()
    assert first == second
    assert (first["event"], first["session"], first["turn"]) == ("crisis", session_id, 1)
    assert not any(word in f"{first}{caplog.text}" for word in ("aardvark", "secret"))
    assert [alert["turn"] for alert in client.get("/v1/alerts").json()] == [1]
    client.delete(f"/v1/alerts/{session_id}/1")
    assert client.get("/v1/alerts").json() == []


def test_a_review_stands_beside_its_turn_and_can_be_taken_back(client, lab):
    path = f"/v1/sessions/{lab.talk(None, 'Hello')}/turns"
    given = {"emotion": "sad", "reply": " Oh dear. ", "note": ""}
    assert client.put(f"{path}/1/review", json=given).status_code == 200
    (turn,) = client.get(path).json()["turns"]
    assert turn["review"] == {"emotion": "sad", "reply": "Oh dear.", "note": None}
    assert (turn["affect"]["fused"]["emotion"], turn["reply"]) == ("neutral", DRAFT)
    refusals = [(1, {"emotion": "hungry"}), (1, {"note": "a" * 2001}), (2, {}), (10**30, {})]
    statuses = [client.put(f"{path}/{n}/review", json=body).status_code for n, body in refusals]
    assert statuses == [422, 422, 404, 422]
    client.put(f"{path}/1/review", json={})
    assert client.get(path).json()["turns"][0]["review"] is None
    assert client.get(f"{path}/1/audio").status_code == 404


def test_a_voice_condition_is_refused_while_voice_emotion_is_off(store):
    lab = Lab(store, voice_emotion=False)
    answer = client_of(lab).post("/v1/sessions", json={"participant": lab.enrol("voice-only")})
    assert (answer.status_code, "switched off" in answer.text) == (409, True)
