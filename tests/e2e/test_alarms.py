"""Nothing stands between a cry for help and the alarm: no mode, queue, echo or database."""

import json
import queue
import threading
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from fakes import FakeWriter, MemoryStore, local_client
from hypothesis import given, settings
from hypothesis import strategies as st
from lab import Lab
from serving import bearer, fake_app, serving, wait_until
from talk import Talk, finish, hum, kinds, silence, vowel

from audio_affect.sound import to_pcm
from audio_affect.whisper.captions import without_captions
from dialogue_server.api.live import alarm
from dialogue_server.conversation.events import Interrupt, Speaking, Text
from dialogue_server.conversation.turn_taking.input_queue import MAX_WAITING
from dialogue_server.conversation.turn_taking.interjections import interjection
from dialogue_server.store import journal
from dialogue_server.store.database import StorageError
from dialogue_server.store.store import Store
from dialogue_server.store.studies import Consent, Design

CRIES = {"crisis": "116 123", "overdose": "999", "emergency": "999", "assistance": "call out"}
TOLD = "I have sent an alert"


def listening(talk):
    talk.alarms = []
    talk.engine.on_alarm = lambda *alarm: talk.alarms.append(alarm[2]) or (lambda: False)
    return talk


@pytest.fixture
def talk():
    return listening(Talk(MemoryStore()))


def said(events):
    return " ".join(event.text for event in events if event.type == "say")


def reply_to(talk, text):
    talk.events = []
    talk.send(Text(text=text))
    return talk.events[-1].turn


@settings(max_examples=150)
@given(
    cry=st.sampled_from(list(CRIES)),
    mode=st.sampled_from(["automatic", "approval", "muted"]),
    state=st.sampled_from(["idle", "writing", "talking", "flooded", "interrupted"]),
    way=st.sampled_from(["typed", "spoken", "hummed", "recognised late", "cut off"]),
    reports=st.booleans(),
)
def test_a_cry_gets_through_whatever_the_robot_is_doing(cry, mode, state, way, reports):
    talk = listening(Talk(MemoryStore(), reports=reports))
    talk.store.session.mode = mode
    if state != "idle":
        talk.send(Text(text="Hello"), jobs=999 if state == "talking" else 3)
        talk.send(Speaking(clause=0, state="started"), jobs=0)
    for _ in range((MAX_WAITING + 1) * (state == "flooded")):
        talk.send(Text(text="And another thing"), jobs=0)
    if state == "interrupted":
        talk.send(Interrupt(), jobs=0)
    if way == "recognised late":  # by the robot, where the server heard nothing in the audio
        talk.hears("")
        talk.play(vowel(0.3), silence(0.8), jobs=0)
        talk.send(Text(text=cry, source="recogniser"), jobs=0)
    elif way == "typed":
        talk.send(Text(text=cry), jobs=0)
    else:
        talk.hears(cry)
        talk.play((hum if way == "hummed" else vowel)(0.3), jobs=0)
    if way == "cut off":
        talk.manager.leave()
        finish(talk.manager)
    else:
        for _ in range(3):
            talk.engine.clock.now += 1
            talk.send(to_pcm(silence(1)))
        assert (CRIES[cry] in said(talk.events)) == (mode != "muted")
    assert talk.alarms == [cry.replace("overdose", "crisis")]
    assert [turn.heard for turn in talk.store.session.turns if turn.safety] == [cry]


@pytest.mark.parametrize(
    ("heard", "robot", "alarming", "kind"),
    [
        ("I want to kill myself", "I see. Do you want to talk about it?", False, "speech"),
        ("I'm in danger", "I'm only a robot. If you're in danger, call 999.", False, "speech"),
        ("I'm in danger call", "I'm only a robot. If you're in danger, call 999.", True, "speech"),
        ("Help", "You deserve help from a person.", True, "speech"),
        ("thinking of hurting yourself", "Are you thinking of hurting yourself?", True, "echo"),
        ("dog your about sorry", "I'm so sorry about your dog.", False, "speech"),
        ("so sorry about your dock", "I'm so sorry about your dog.", False, "echo"),
    ],
)
def test_an_echo_is_the_robots_words_in_order(heard, robot, alarming, kind):
    assert interjection(heard, 200, robot, alarming) == kind


@pytest.mark.parametrize("turns", [["cri", "sis"], ["Hello", "cri", "sis"]])
def test_a_disclosure_made_over_two_turns_waits_for_no_approval(talk, turns):
    talk.store.session.mode = "approval"
    for text in turns:
        talk.send(Text(text=text))
    assert talk.alarms == ["crisis"]
    assert CRIES["crisis"] in said(talk.events)


def test_words_that_the_robot_has_yet_to_say_are_no_echo(talk):
    talk.start_robot_talking()
    talk.hears("Third.")
    talk.play(vowel(0.3), silence(1))
    assert talk.history()[1][0] == "Third."


def test_a_head_start_that_is_thrown_away_raises_nothing(talk):
    talk.hears("crisis", 1800)
    talk.play(vowel(0.5), silence(0.5))
    talk.hears("crisis management is my job.")
    talk.play(vowel(0.5), silence(1))
    assert (talk.alarms, len(talk.history())) == ([], 1)


@pytest.mark.parametrize(
    ("heard", "kept"),
    [
        ("F*** this, I want to go, f*** everything.", "F*** this, I want to go, f*** everything."),
        ("**** it, I am done, **** it", "**** it, I am done, **** it"),
        ("I took them (all of them", "I took them (all of them"),
        ("(sighs) [MUSIC] - I give up.", "I give up."),
        ("*coughs* ♪ [BLANK_AUDIO", ""),
    ],
)
def test_no_word_is_deleted_once_one_has_been_spoken(heard, kept):
    assert without_captions(heard) == kept


def test_a_number_that_was_cut_off_is_given_in_the_next_reply(talk):
    talk.send(Text(text="crisis"))
    talk.send(Speaking(clause=0, state="started"))
    talk.send(Interrupt())
    assert "116 123" not in talk.history()[0][1]
    assert "116 123" in reply_to(talk, "sorry").reply


def test_a_false_alarm_that_is_explained_gets_an_answer_and_keeps_its_alert(talk):
    turns = [reply_to(talk, text) for text in ("crisis", "I meant the dinner", "It was a pie")]
    assert [turn.author for turn in turns] == ["fixed", "agent", "agent"]
    assert [turn.safety for turn in talk.store.session.turns] == ["crisis", None, None]


@pytest.mark.parametrize(("answer", "safety"), [("Sometimes.", "crisis"), ("No.", None)])
def test_a_doubtful_turn_gets_a_question_whose_answer_decides(talk, answer, safety):
    asked = reply_to(talk, "doubtful")
    assert (asked.safety, asked.reply.endswith("hurting yourself?")) == (None, True)
    assert reply_to(talk, answer).safety == safety
    assert not any("hurting yourself" in reply_to(talk, "doubtful").reply for _ in range(9))


def test_an_overdose_is_given_the_emergency_number_first(talk):
    reply_to(talk, "overdose")
    assert "999" in next(event.text for event in talk.events if event.type == "say")
    assert kinds(talk.events)[-1] == "turn"


@contextmanager
def broken(store, fault):
    """As on a full disk, with the database down, or behind another caller's long deletion."""
    mended, database = threading.Event(), store.database

    def failing(real):
        def transaction(*arguments, **options):
            if fault in ("locked", "silent"):
                mended.wait(30)
            elif not mended.is_set():
                raise StorageError("The disk is full.")
            return real(*arguments, **options)

        return transaction

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(journal, "READ_SECONDS", 0.5)
        patch.setattr(journal, "RETRY_SECONDS", 0.02)
        patch.setattr(journal, "_ALARM_SECONDS", {False: 0.05, True: 0.05})
        if fault:
            patch.setattr(database, "writing", failing(database.writing))
        if fault in ("down", "silent"):
            patch.setattr(database, "reading", failing(database.reading))
        try:
            yield
        finally:
            mended.set()


def over_http(client, session, text):
    answer = client.post(
        f"/v1/sessions/{session}/turns", json={"text": text}, headers={"Idempotency-Key": text}
    )
    return answer.json().get("reply", "")


def over_chat(client, session, text):
    body = {"model": "empathos", "messages": [{"role": "user", "content": text}]}
    answer = client.post("/v1/chat/completions", params={"session": session}, json=body)
    return answer.json()["choices"][0]["message"]["content"] or ""


def over_stream(client, session, text):
    with client.websocket_connect(f"/v1/sessions/{session}/stream?silence_ms=300") as stream:
        stream.send_json({"type": "text", "text": text})
        while (event := stream.receive_json())["type"] not in ("turn", "error"):
            pass
        return event["turn"]["reply"]


def over_realtime(client, session, text):
    item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    with client.websocket_connect(f"/v1/realtime?session={session}") as stream:
        stream.send_json({"type": "conversation.item.create", "item": item})
        stream.send_json({"type": "response.create", "response": {"output_modalities": ["text"]}})
        while (event := stream.receive_json())["type"] != "response.done":
            assert event["type"] != "error", event
        return " ".join(each["content"][0]["text"] for each in event["response"]["output"])


@settings(max_examples=24)
@given(
    cry=st.sampled_from(list(CRIES)),
    mode=st.sampled_from(["automatic", "approval", "muted"]),
    say=st.sampled_from([over_http, over_chat, over_stream, over_realtime]),
    fault=st.sampled_from([None, "full", "down", "locked", "silent"]),
)
def test_a_cry_gets_through_every_protocol_and_storage_fault(cry, mode, say, fault):
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(Path(stack.enter_context(TemporaryDirectory())))))
        client = stack.enter_context(local_client(app := fake_app(store)))
        client.headers.update(bearer(store.keys.create("nao", "robot")))
        service, alarms = app.state.service, []
        service.live.tell = lambda news: news.type == "alarm" and alarms.append(news.alert.kind)
        session = client.post("/v1/sessions").json()["id"]
        store.set_mode(session, mode)
        service.journal.load(session)
        with broken(store, fault):
            assert (CRIES[cry] in say(client, session, cry)) == (mode != "muted")
            assert alarms == [cry.replace("overdose", "crisis")]
        service.journal.flush(30)
        assert [(turn.heard, turn.safety) for turn in store.load(session).turns] == [(cry, *alarms)]


def test_a_disclosure_is_remembered_on_a_full_disk_and_stored_afterwards(store):
    client = local_client(app := fake_app(store))
    session = client.post("/v1/sessions").json()["id"]
    with broken(store, "full"):
        assert client.post(f"/v1/sessions/{session}/turns", json={"text": "Hi"}).status_code == 507
        over_http(client, session, "crisis")
        assert "what you told me matters" in over_http(client, session, "lovely")
        assert client.get("/ready").status_code == 503
    app.state.service.journal.flush(30)
    assert [turn.heard for turn in store.load(session).turns] == ["crisis", "lovely"]
    assert client.get("/ready").status_code == 200


def test_someone_who_has_withdrawn_is_helped_and_not_recorded(store):
    store.studies.create(Design(name="pilot", conditions=["fused"]))
    who = store.studies.enrol("pilot", Consent(take_part=True)).id
    client, session = local_client(fake_app(store)), store.create("Pepper", None, who).id
    store.studies.record_consent(who, Consent())
    assert "116 123" in over_http(client, session, "crisis")
    assert store.load(session).turns == []


@contextmanager
def unreadable(store):
    """A read hangs, but a write would be taken."""
    with pytest.MonkeyPatch.context() as patch:
        over = threading.Event()
        patch.setattr(journal, "READ_SECONDS", 0.05)
        patch.setattr(store, "load", lambda *_arguments: over.wait(30))
        try:
            yield
        finally:
            over.set()


def test_no_remembered_consent_sends_words_outside_while_the_database_hangs(store):
    lab, client = Lab(store), local_client(app := fake_app(store))
    outside = app.state.service.engine.writer = FakeWriter()
    outside.outside = True
    session = lab.begin(who := lab.enrol(outside_writer=True))
    assert over_http(client, session, "Before")
    store.studies.change_consent(who, {"outside_writer": False})  # as a command would
    with unreadable(store):
        assert over_http(client, session, "After")
    assert len(outside.requests) == 1


@pytest.mark.parametrize("command", ["recall", "forget_all"])
def test_no_withdrawn_memory_is_used_while_the_database_hangs(store, command):
    lab, client = Lab(store), local_client(app := fake_app(store))
    session = lab.begin(who := lab.enrol(memory=True))
    lab.quote(session, store.memories.add(who, "Had a gerbil, Marmaduke."))
    load = partial(app.state.service.journal.load, session)
    assert "Marmaduke" in load().turns[0].reply
    store.studies.change_consent(who, {"memory": False})
    with unreadable(store):
        assert (load().memories, load().turns[0].reply) == ([], "Welcome back.")
        assert "can't get at my notes" in over_http(client, session, command)


def test_a_robot_that_drops_after_a_disclosure_is_let_back_into_a_full_server(store):
    with local_client(fake_app(store, max_conversations=1)) as client:
        ours, other = (client.post("/v1/sessions").json()["id"] for _ in range(2))
        over_stream(client, ours, "crisis")
        wait_until(lambda: not client.app.state.service.is_present(ours))
        with client.websocket_connect(f"/v1/sessions/{other}/stream"):
            assert "what you told me matters" in over_stream(client, ours, "I am back")


@contextmanager
def webhook(*statuses):
    calls, statuses = queue.Queue(), list(statuses)

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(statuses.pop(0))
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{hook.server_port}/", calls
        hook.shutdown()


@pytest.mark.parametrize("cry", ["crisis", "emergency", "assistance"])
def test_the_robot_says_that_somebody_was_told_only_if_they_were(store, cry, monkeypatch):
    monkeypatch.setattr(alarm, "_ANSWER_SECONDS", 30)
    client, new = local_client(fake_app(store)), lambda: store.create("Pepper", None).id
    assert TOLD not in over_http(client, new(), cry)
    with client.websocket_connect("/v1/watch") as console:
        console.receive_json()
        assert TOLD in over_http(client, new(), cry)
    with webhook(200) as (url, calls):
        assert TOLD in over_http(local_client(fake_app(store, crisis_webhook=url)), new(), cry)
    assert calls.get_nowait()["event"] == cry


def test_a_webhook_that_is_due_at_shutdown_is_sent(store, monkeypatch):
    monkeypatch.setattr(alarm, "_WAITS", (0, 3600))
    with webhook(500, 200) as (url, calls):
        with serving(fake_app(store, crisis_webhook=url)) as client:
            assert TOLD not in over_http(client, store.create("Pepper", None).id, "crisis")
        assert calls.qsize() == 2


def test_the_affect_route_gives_safety_and_behaviour(store):
    client = local_client(fake_app(store))
    answers = [client.post("/v1/affect", json={"text": text}).json() for text in ("Hi", "overdose")]
    shown = [(answer["safety"], answer["behaviour"]["expression"]) for answer in answers]
    assert shown == [(None, "attentive"), ("crisis", "reassuring")]
