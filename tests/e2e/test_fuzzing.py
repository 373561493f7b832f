"""Whatever arrives on a socket, it is answered or refused, and the next turn is still taken.

FUZZ_EXAMPLES=20000 makes a long run of it.
"""

import json
import os
from collections import Counter
from contextlib import closing

import pytest
from fakes import CLAUSES, fake_engine, local_client
from hypothesis import given, settings
from hypothesis import strategies as st
from openai_rig import Call, reply_item, result_item, tool, typed_item, wire_audio
from talk import hum, silence, vowel

from audio_affect.sound import to_pcm
from dialogue_server.api.app import create_app
from dialogue_server.api.problems import FAULT
from dialogue_server.api.service import Service
from dialogue_server.conversation.utterance import Line
from dialogue_server.settings import Settings
from dialogue_server.store.store import Store

fuzzing = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 25)))

SOUNDS = [vowel(0.3), hum(0.3), silence(0.4)]
DETECTIONS = [None, {"type": "server_vad", "silence_duration_ms": 300}, {"type": "semantic_vad"}]
STREAM = [
    {"type": "text", "text": "Hello", "source": "recogniser"},
    {"type": "speaking", "turn": 1, "clause": 0, "state": "started"},
    {"type": "interrupt"},
]
REALTIME = [
    *({"type": "input_audio_buffer.append", "audio": wire_audio(sound)} for sound in SOUNDS),
    {"type": "input_audio_buffer.commit"},
    {"type": "input_audio_buffer.clear"},
    {"type": "conversation.item.create", "item": typed_item("Hello")},
    {"type": "conversation.item.truncate", "item_id": "?", "content_index": 0, "audio_end_ms": 500},
    {"type": "response.create", "response": {"metadata": {"a": "b"}, "max_output_tokens": 99}},
    {"type": "response.create", "response": {"output_modalities": ["text"]}},
    {"type": "response.cancel"},
    {"type": "session.update", "session": {"instructions": "Be brief.", "tools": [tool("wait")]}},
    {"type": "response.create", "response": {"instructions": "Go on.", "tool_choice": "required"}},
    *({"type": f"conversation.item.{verb}", "item_id": "?"} for verb in ("retrieve", "delete")),
    *(
        {"type": "conversation.item.create", "item": item}
        for item in (
            reply_item("I see."),
            typed_item("Greet them.") | {"id": "0" * 32},
            typed_item("They are quiet.") | {"role": "system"},
            {"type": "function_call", "call_id": "a", "name": "wait", "arguments": "{}"},
            result_item("a", "ok"),
        )
    ),
    *(
        {"type": "session.update", "session": {"audio": {"input": {"turn_detection": detection}}}}
        for detection in DETECTIONS
    ),
]

awkward = st.sampled_from(["", " ", "\0", "\ud800", "=", "A", "a" * 3000, 10**40, -1, 1e308])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | awkward,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@st.composite
def mutated(draw, value):
    """With one part, at any depth, replaced, left out or added."""
    if not isinstance(value, dict | list) or not value or not draw(st.integers(0, 5)):
        return draw(values)
    copy = value.copy()
    location = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    match draw(st.integers(0, 5)):
        case 0:
            del copy[location]
        case 1 if isinstance(copy, dict):
            copy[draw(st.text())] = draw(values)
        case _:
            copy[location] = draw(mutated(value[location]))
    return copy


def broken(messages):
    whole = st.sampled_from(messages).map(json.dumps)
    return st.one_of(
        st.sampled_from(messages).flatmap(mutated).map(json.dumps),
        st.tuples(whole, st.integers(0, 80)).map(lambda cut: cut[0][: cut[1]]),
        st.sampled_from(["[" * 100_000, '{"type":' * 10_000, "9" * 10_000, "\ufeff{}"]),
        st.text(),
        st.binary(),
    )


def is_last(event):
    return event["type"] == "turn" and event["turn"]["heard"] == "The last word"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("home"))
    app = create_app(Settings(max_requests_per_minute=10**6), Service(fake_engine(store), None))
    with closing(store), local_client(app) as opened:
        yield opened


@fuzzing
@given(
    st.lists(
        broken(STREAM) | st.sampled_from([*map(to_pcm, SOUNDS), *map(json.dumps, STREAM)]),
        max_size=7,
    )
)
def test_the_stream_survives_any_frames(client, frames):
    session = client.post("/v1/sessions").json()["id"]
    with client.websocket_connect(f"/v1/sessions/{session}/stream") as stream:
        for frame in frames:
            (stream.send_bytes if isinstance(frame, bytes) else stream.send_text)(frame)
        stream.send_json({"type": "text", "text": "The last word"})
        while not is_last(event := stream.receive_json()):
            assert event.get("detail") != FAULT
            assert len(event.get("detail", "")) < 2000
    assert event["turn"]["reply"] == " ".join(CLAUSES)


def settle_and_check(call):
    """Every response that began has ended, in order, and one more turn is taken."""
    call.hears("I'm fine.")
    call.update(audio={"input": {"turn_detection": {"silence_duration_ms": 200}}})
    call.play(silence(0.1))
    if call.translator.manager.microphone.turn:
        call.send("input_audio_buffer.commit")
    call.send("response.create")  # for whatever items still wait
    call.ask("The last word")
    assert call.history()[-1] == ("The last word", " ".join(CLAUSES))
    assert call.reply().status == "completed"
    kinds, under_way = Counter(call.kinds()), set()
    for event in call.events:
        if event.type == "response.created":
            under_way.add(event.response.id)
        elif event.type == "response.done":
            under_way.remove(event.response.id)
        elif event.type.startswith("response."):
            assert event.response_id in under_way
    assert not under_way
    assert kinds["conversation.item.added"] == kinds["conversation.item.done"]
    assert kinds["input_audio_buffer.speech_started"] == kinds["input_audio_buffer.speech_stopped"]


@fuzzing
@given(st.lists(broken(REALTIME), max_size=7))
def test_realtime_survives_any_frames(frames):
    call = Call()
    for frame in frames:
        call.frame(frame)
    assert all(len(event.error.message) < 500 for event in call.events if event.type == "error")
    settle_and_check(call)


steps = st.tuples(
    st.sampled_from([*REALTIME, *REALTIME[:3], "operator"]),
    st.sampled_from(["Wait a moment.", "Yeah.", ""]),
    st.sampled_from([0, 1, 2, 3, 999]),
)


@fuzzing
@given(st.lists(steps, min_size=8, max_size=25))
def test_realtime_survives_its_events_in_any_order(steps):
    call = Call()
    for event, words, jobs in steps:
        call.hears(words)
        call.engine.clock.now += 0.3
        if event == "operator":
            call.note(call.translator.manager.announce(Line("Excuse me.", "operator")))
            continue
        if "item_id" in event and "response.output_item.added" in call.kinds():
            event = event | {"item_id": call.last("response.output_item.added").item.id}
        call.frame(json.dumps(event), jobs)
    settle_and_check(call)
