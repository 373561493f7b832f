"""Realtime on a virtual clock with stand-in models, and then its socket."""

import json

import pytest
from fakes import CLAUSES, fake_engine
from lab import Lab
from openai_rig import (
    Call,
    FakeSynthesiser,
    client_of,
    served,
    typed_item,
    validated_event,
)
from serving import wait_until
from talk import hum, silence, vowel
from websockets.exceptions import ConnectionClosed, InvalidStatus

from dialogue_server.api.problems import FAULT
from dialogue_server.api.service import Service

REPLY = " ".join(CLAUSES)


@pytest.fixture
def call():
    return Call()


def test_a_spoken_turn_gives_the_customary_events(call):
    call.play(silence(1), vowel(0.5), silence(0.5))
    clause = ["response.output_audio_transcript.delta", *["response.output_audio.delta"] * 2]
    assert call.kinds() == [
        "session.created",
        "input_audio_buffer.speech_started",
        "input_audio_buffer.speech_stopped",
        "input_audio_buffer.committed",
        "conversation.item.added",
        "conversation.item.done",
        "conversation.item.input_audio_transcription.completed",
        "response.created",
        "response.output_item.added",
        "conversation.item.added",
        "response.content_part.added",
        *clause * 3,
        "response.output_audio.done",
        "response.output_audio_transcript.done",
        "response.content_part.done",
        "response.output_item.done",
        "conversation.item.done",
        "response.done",
    ]
    started, stopped, committed = call.events[1:4]
    assert started.item_id == stopped.item_id == committed.item_id
    assert 600 <= started.audio_start_ms <= 1000
    assert 1500 <= stopped.audio_end_ms <= 1900
    assert call.last("response.output_item.added").item.id == call.reply().output[0].id
    assert call.events[11].empathos["behaviour"] == call.events[-1].empathos["behaviour"]
    assert call.history() == [("I'm fine.", REPLY)]


def test_a_reply_that_was_all_sent_is_whole_on_record_until_it_is_truncated(call):
    call.ask("Hello")
    call.play(silence(1.2), vowel(0.5), silence(0.5))
    assert call.history() == [("Hello", REPLY), ("I'm fine.", REPLY)]
    assert not call.engine.records.session.turns[0].interrupted


def test_speech_cancels_a_reply_that_is_still_being_written(call):
    call.ask("Hello", jobs=3)
    call.play(vowel(0.3), jobs=0)
    kinds = call.kinds()
    assert kinds.index("input_audio_buffer.speech_started") < kinds.index("response.done")
    assert (call.reply().status, call.reply().status_details.reason) == (
        "cancelled",
        "turn_detected",
    )
    assert call.reply().output[0].status == "incomplete"
    call.play(silence(0.5))
    assert call.history() == [("Hello", "First."), ("I'm fine.", REPLY)]


@pytest.mark.parametrize(
    ("detection", "sound", "words", "interrupts"),
    [
        ("server_vad", hum, "Mm-hm.", False),
        ("server_vad", vowel, "Yeah.", True),
        ("semantic_vad", vowel, "Yeah.", False),
        ("semantic_vad", vowel, "Wait a moment.", True),
    ],
)
def test_what_interrupts_depends_on_the_turn_detection(call, detection, sound, words, interrupts):
    call.update(audio={"input": {"turn_detection": {"type": detection}}})
    call.ask("Hello")
    call.hears(words)
    call.play(sound(0.3), silence(0.6))
    assert ("input_audio_buffer.speech_started" in call.kinds()) == interrupts
    assert call.history() == [("Hello", REPLY)] + [(words, REPLY)] * interrupts


@pytest.mark.parametrize(("played_ms", "kept"), [(0, ""), (1001, "First. Second."), (9000, REPLY)])
@pytest.mark.parametrize("later_turns", [0, 1])
def test_truncating_corrects_the_record_even_after_the_next_turn(
    call, played_ms, kept, later_turns
):
    call.ask("Hello")
    item = call.reply().output[0].id
    call.play(silence(3.5))
    for _ in range(later_turns):
        call.ask("Next")
    call.send("conversation.item.truncate", item_id=item, content_index=0, audio_end_ms=played_ms)
    assert call.events[-1].type == "conversation.item.truncated"
    assert call.history() == [("Hello", kept)] + [("Next", REPLY)] * later_turns


def test_a_reply_that_is_cancelled_before_it_begins_leaves_the_persons_words(call):
    call.ask("Hello", jobs=0)
    call.send("response.cancel")
    assert call.kinds()[-2:] == ["response.created", "response.done"]
    assert call.reply().status_details.reason == "client_cancelled"
    assert call.history() == [("Hello", "")]


def test_push_to_talk_answers_nothing_until_it_is_asked_to(call):
    call.update(audio={"input": {"turn_detection": None}})
    assert call.events[-1].session.audio.input.turn_detection is None
    call.play(vowel(1))
    call.send("input_audio_buffer.clear")
    call.play(vowel(0.5), silence(3))
    call.send("input_audio_buffer.commit")
    assert call.history() == []
    call.ask("Listen:")
    assert call.history() == [("Listen: I'm fine.", REPLY)]
    assert len(call.engine.listener.samples) == pytest.approx(3.5 * 16_000, abs=50)
    heard = call.last("conversation.item.input_audio_transcription.completed")
    committed = call.last("input_audio_buffer.committed")
    assert (heard.transcript, heard.item_id) == ("I'm fine.", committed.item_id)


def test_a_commit_ends_a_detected_turn_and_gets_one_reply(call):
    call.play(vowel(0.5))
    call.send("input_audio_buffer.commit", jobs=0)
    call.send("response.create")
    assert call.kinds().count("response.done") == 1
    assert "error" not in call.kinds()
    assert call.history() == [("I'm fine.", REPLY)]


def test_speech_that_rejoins_its_turn_gets_a_transcript_of_its_own_half(call):
    for words in "I saw", "I saw a big dog.":
        call.hears(words)
        call.play(vowel(0.4), silence(0.6))
    kind = "conversation.item.input_audio_transcription.completed"
    assert [e.transcript for e in call.events if e.type == kind] == ["I saw", "a big dog."]
    assert call.history() == [("I saw a big dog.", REPLY)]


def test_a_longer_silence_is_waited_for(call):
    detection = {"type": "server_vad", "silence_duration_ms": 1500, "threshold": 0.5}
    call.update(tracing="auto", audio={"input": {"turn_detection": detection}})
    ignored = ["tracing", "audio.input.turn_detection.threshold"]
    assert call.events[-1].empathos["ignored"] == ignored
    call.play(vowel(0.5), silence(1.2))
    assert call.history() == []
    call.play(silence(0.6))
    assert call.history() == [("I'm fine.", REPLY)]


def test_the_session_can_be_sent_back_as_it_came(call):
    session = call.events[0].session.to_dict()
    call.send("session.update", session=session)
    assert call.events[-1].session.to_dict() == session


def test_a_cough_gets_an_empty_transcript_and_no_response(call):
    call.hears("")
    call.play(vowel(0.3), silence(1))
    assert call.events[-1].transcript == ""
    assert "response.created" not in call.kinds()


def test_the_robot_speaks_first_only_at_the_start(call):
    call.send("response.create", response={"metadata": {"why": "hello"}})
    assert call.reply().output[0].content[0].transcript == "Hello. How are you today?"
    assert call.reply().metadata == {"why": "hello"}
    call.send("response.create")
    assert (call.reply().status, call.reply().output, len(call.history())) == ("completed", [], 1)


def test_what_cannot_be_honoured_is_named_and_changes_nothing(call):
    def session(**options):
        return {"type": "session.update", "session": {"output_modalities": ["text"], **options}}

    def listening(**options):
        return session(audio={"input": options})

    def item(**fields):
        return {"type": "conversation.item.create", "item": typed_item("Hi") | fields}

    refused = {
        "type": {"type": "output_audio_buffer.clear"},
        "session.prompt": session(prompt={"id": "pmpt_1"}),
        "session.modalities": session(modalities=["text"]),
        "session.type": session(type="transcription"),
        "session.max_output_tokens": session(max_output_tokens=5),
        "session.audio.input.format.type": listening(format={"type": "audio/pcmu"}),
        "session.audio.input.format.rate": listening(format={"rate": 8000}),
        "session.audio.input.transcription.language": listening(transcription={"language": "fr"}),
        "session.audio.input.turn_detection.create_response": listening(
            turn_detection={"create_response": False}
        ),
        "item.role": item(role="narrator"),
        "item.content.0.type": item(content=[{"type": "smell"}]),
        "audio": {"type": "input_audio_buffer.append", "audio": "not base64!"},
        "response.conversation": {"type": "response.create", "response": {"conversation": "none"}},
        "item_id": {
            "type": "conversation.item.truncate",
            "item_id": "1",
            "content_index": 0,
            "audio_end_ms": 0,
        },
    }
    for param, event in refused.items():
        call.frame(json.dumps(event | {"event_id": "mine"}))
        error = call.events[-1].error
        assert (error.param, error.event_id) == (param, "mine")
    call.ask("Hello")
    assert call.reply().output_modalities == ["audio"]
    assert call.history() == [("Hello", REPLY)]


def test_input_past_a_limit_is_refused_and_what_came_before_is_kept():
    call = Call(max_seconds=2, max_characters=10)
    call.update(audio={"input": {"turn_detection": None}})
    call.play(vowel(2.5))
    assert "error" not in call.kinds()
    call.send("input_audio_buffer.commit")
    assert "2 s" in call.events[-1].error.message
    call.play(vowel(1.5))
    for text in "Hello", "and more":
        call.send("conversation.item.create", item=typed_item(text))
    assert "limit is 10" in call.events[-1].error.message
    call.send("input_audio_buffer.commit")
    call.send("response.create")
    assert call.history() == [("Hello I'm fine.", REPLY)]
    assert len(call.engine.listener.samples) == pytest.approx(1.5 * 16_000, abs=50)


@pytest.fixture
def service(store):
    return Service(fake_engine(store, max_conversations=1), FakeSynthesiser())


@pytest.fixture
def http(service):
    with served(service) as client:
        yield client


def connect(http, **query):
    return client_of(http).realtime.connect(model="empathos", extra_query=query)


def until(connection, kind):
    while (event := validated_event(connection.recv().to_dict())).type != kind:
        assert event.type != "error", event
    return event


def ask(connection, text):
    connection.conversation.item.create(item=typed_item(text))
    connection.response.create()


def test_an_operator_directs_a_realtime_robot(http, service, store):
    lab = Lab(store)
    session = lab.begin(lab.enrol("wizard"))

    def order(**body):
        http.post(f"/v1/sessions/{session}/wizard", json=body).raise_for_status()

    def said():
        return until(connection, "response.done").response.output[0].content[0].transcript

    with connect(http, session=session) as connection:
        ask(connection, "Hello")
        wait_until(lambda: service.live.proposal(session))
        order(action="edit", turn=1, text="Edited.")
        assert said() == "Edited."
        order(action="say", text="Unprompted.")
        assert said() == "Unprompted."
        order(action="end")
        assert "ended" in until(connection, "error").error.message
        with pytest.raises(ConnectionClosed, match="4410"):
            connection.recv()


def test_a_full_server_and_a_strangers_session_are_refused_at_the_handshake(http, store):
    with connect(http, robot_name="Nao") as connection:
        session = until(connection, "session.created").session.id
        assert store.load(session).robot_name == "Nao"
        with pytest.raises(InvalidStatus, match="503") as refusal:
            connect(http).enter()
        assert "full" in json.loads(refusal.value.response.body)["error"]["message"]
        stranger = client_of(http).with_options(api_key=store.keys.create("stranger", "robot"))
        with pytest.raises(InvalidStatus, match="404"):
            stranger.realtime.connect(model="empathos", extra_query={"session": session}).enter()


def test_a_client_that_leaves_with_its_reply_leaves_it_whole(http, service, store):
    with connect(http) as connection:
        ask(connection, "Hello")
        session = until(connection, "response.done").empathos["session"]
    wait_until(lambda: not service.is_present(session))
    assert [(turn.reply, turn.interrupted) for turn in store.load(session).turns] == [
        (REPLY, False)
    ]


def test_a_failed_turn_or_voice_ends_its_response_and_the_next_is_answered(http, service):
    service.engine.agent.before_reading = lambda said: 1 / len(said.strip("x"))
    with connect(http) as connection:
        ask(connection, "x")
        assert until(connection, "response.done").response.status_details.error.message == FAULT
        service.synthesiser.calls = None
        ask(connection, "Hello")
        assert until(connection, "response.done").response.status == "failed"
        service.synthesiser.calls = []
        connection.session.update(session={"type": "realtime", "audio": {"output": {"speed": 1.5}}})
        ask(connection, "crisis")
        done = until(connection, "response.done")
    voice = done.empathos["behaviour"]["voice"]
    assert done.response.status == "completed"
    assert service.synthesiser.calls[-1][1:] == (
        1.5 * voice["rate"],
        voice["pitch"],
        voice["volume"],
    )
