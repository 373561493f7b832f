"""Chat Completions around stand-in models: histories as callers really send them, and refusals."""

import base64
import json

import pytest
from fakes import CLAUSES, fake_engine
from lab import Lab
from openai import APIError, APIStatusError, BadRequestError
from openai.types.chat import ChatCompletionChunk
from openai_rig import FakeSynthesiser, assistant, client_of, served, user, validated
from serving import wait_until
from talk import vowel

from audio_affect.pcm import as_wav
from audio_affect.sound import RATE, to_pcm
from dialogue_server.api.service import Service
from model_kit.jobs import give_way

REPLY = " ".join(CLAUSES)
HI = [user("Hi")]


def recording(data):
    sound = {"data": base64.b64encode(data).decode(), "format": "wav"}
    return {"type": "input_audio", "input_audio": sound}


class Chat:
    def __init__(self, http, service):
        self.http, self.openai, self.service = http, client_of(http), service
        self.store, self.engine = service.store, service.engine

    def create(self, messages, **options):
        return self.openai.chat.completions.create(model="empathos", messages=messages, **options)

    def session(self, *messages, **options):
        """Words of the person and of the robot, in turn."""
        roles = (user, assistant)
        given = [roles[n % 2](m) if isinstance(m, str) else m for n, m in enumerate(messages)]
        return self.create(given, **options).empathos["session"]

    def history(self, session):
        return [(turn.heard, turn.reply) for turn in self.store.load(session).turns]


@pytest.fixture
def chat(store):
    service = Service(fake_engine(store, max_conversations=2), FakeSynthesiser())
    with served(service) as http:
        yield Chat(http, service)


def test_a_caller_that_drops_old_messages_stays_in_its_session(chat):
    messages, sessions = [], set()
    for number in range(12):
        messages.append(user(f"Turn {number}"))
        system = {"role": "system", "content": f"The time is {number} o'clock."}
        sessions.add(chat.session(system, *messages[-5:]))
        messages.append(assistant(REPLY))
    assert [len(chat.history(session)) for session in sessions] == [12]


def test_conversations_that_begin_alike_never_mix(chat):
    begun = {chat.session("Hi"), chat.session("Hi")}
    cats, dogs = chat.session("Hi", REPLY, "Cats"), chat.session("Hi", REPLY, "Dogs")
    assert {cats, dogs} == begun
    assert chat.session("Hi", REPLY, "Dogs", REPLY, "Bye") == dogs
    # One exchange that another conversation ends with is not enough to join it.
    assert chat.session("Bye", REPLY, "Who was that?") not in begun
    lone = chat.session("Hello")
    assert chat.session(user("Hello"), user("Anyone there?")) != lone
    assert chat.history(lone) == [("Hello", REPLY)]


def test_a_key_finds_only_its_own_conversations(chat):
    ours, theirs = (
        {"extra_headers": {"Authorization": f"Bearer {chat.store.keys.create(name, 'robot')}"}}
        for name in ("ours", "theirs")
    )
    session = chat.session("Hi", **ours)
    assert chat.session("Hi", REPLY, "More", **theirs) != session
    with pytest.raises(APIStatusError, match="Unknown session") as refusal:
        chat.create(HI, extra_query={"session": session}, **theirs)
    assert refusal.value.status_code == 404
    assert chat.session("Hi", REPLY, "More", **ours) == session


def test_a_history_from_elsewhere_is_recorded_and_a_crisis_in_it_is_remembered(chat):
    messages = [assistant("Welcome."), user("crisis"), assistant("Oh dear."), user("Never mind")]
    answer = chat.create(messages)
    assert "what you told me matters" in answer.choices[0].message.content
    turns = chat.store.load(answer.empathos["session"]).turns
    assert [(turn.heard, turn.author, turn.safety) for turn in turns] == [
        ("", "caller", None),
        ("crisis", "caller", "crisis"),
        ("Never mind", "fixed", None),
    ]
    assert chat.engine.agent.scripts[-1].exchanges == [("", "Welcome."), ("crisis", "Oh dear.")]


def test_a_long_history_costs_six_exchanges(chat):
    assert len(chat.history(chat.session(*["Hi", "Hello."] * 500, "Bye"))) == 7


def test_a_deleted_conversation_is_begun_again_from_its_history(chat):
    chat.http.delete(f"/v1/sessions/{chat.session('Hi')}").raise_for_status()
    assert chat.history(chat.session("Hi", REPLY, "More")) == [("Hi", REPLY), ("More", REPLY)]


def test_a_reply_is_on_record_as_far_as_the_caller_says_that_it_was_spoken(chat):
    session = chat.session("Hi")
    assert chat.session("Hi", "First.", "I saw a very") == session
    unheard = user("I saw a very"), user("big dog")
    assert chat.session("Hi", "First.", *unheard) == session
    assert chat.history(session) == [("Hi", "First."), ("I saw a very big dog", REPLY)]


def test_a_refused_message_that_stays_in_the_history_does_not_end_the_conversation(chat):
    session, long = chat.session("Hi"), user("a" * 2001)
    with pytest.raises(APIStatusError, match="2,000"):
        chat.session("Hi", REPLY, long)
    assert chat.session("Hi", REPLY, long, user("Sorry")) == session
    assert chat.history(session) == [("Hi", REPLY), ("Sorry", REPLY)]


def test_with_no_user_message_the_robot_speaks_first(chat):
    answer = chat.create([{"role": "system", "content": "Greet the visitor."}])
    opening = answer.choices[0].message
    session = chat.create([opening.model_dump(), user("Fine")]).empathos["session"]
    assert session == answer.empathos["session"]
    assert chat.history(session) == [("", opening.content), ("Fine", REPLY)]


def test_words_beside_a_recording_hide_none_of_it(chat):
    parts = [{"type": "text", "text": "Listen:"}, recording(as_wav(to_pcm(vowel(1)), RATE))]
    assert chat.create([user(parts)]).empathos["heard"] == "Listen: I'm fine."


def test_streamed_audio_comes_clause_by_clause_in_the_behaviours_voice(chat):
    sound = {"modalities": ["audio"], "audio": {"voice": "alloy", "format": "pcm16"}}
    stream = chat.create([user("crisis")], stream=True, **sound)
    chunks = [validated(ChatCompletionChunk, chunk.to_dict()) for chunk in stream]
    assert all(chunk.choices[0].delta.audio.data for chunk in chunks[:-1])
    voice = chunks[0].empathos["behaviour"]["voice"]
    assert voice["rate"] < 1
    assert [call[1:] for call in chat.service.synthesiser.calls] == [tuple(voice.values())] * 4


@pytest.mark.parametrize("stream", [False, True])
def test_a_retry_with_its_key_gets_the_stored_turn(chat, stream):
    def ask():
        answer = chat.create(HI, stream=stream, extra_headers={"Idempotency-Key": "once"})
        return (next(iter(list(answer))) if stream else answer).empathos["session"]

    session = ask()
    assert ask() == session
    assert chat.history(session) == [("Hi", REPLY)]


def test_a_named_session_follows_its_study(chat):
    lab = Lab(chat.store)
    neutral, wizard = (lab.begin(lab.enrol(condition)) for condition in ("neutral", "wizard"))
    assert chat.session("Old", "News.", "Hi", extra_query={"session": neutral}) == neutral
    assert chat.history(neutral) == [("Hi", "I see. Please go on.")]
    for stream in False, True:
        with pytest.raises(APIStatusError, match="operator") as refusal:
            chat.create(HI, stream=stream, extra_query={"session": wizard})
        assert refusal.value.status_code == 409


def test_a_full_server_refuses_newcomers_and_keeps_those_present(chat):
    session = chat.session("Hi")
    with chat.service.conversation("a"), chat.service.conversation("b"):
        with pytest.raises(APIStatusError, match="full") as refusal:
            chat.create([user("New")], stream=True)
        assert chat.session("Hi", REPLY, "More") == session
    assert (refusal.value.status_code, refusal.value.type) == (503, "server_error")
    assert refusal.value.response.headers["Retry-After"] == "10"


def test_a_stream_that_is_dropped_is_on_record_as_far_as_it_went(chat):
    def clauses():
        yield "First."
        wait_until(give_way)  # until the job is abandoned

    chat.engine.writer.clauses = clauses()
    with chat.create(HI, stream=True) as stream:
        session = next(stream).empathos["session"]
    wait_until(lambda: not chat.service.is_present(session))
    (turn,) = chat.store.load(session).turns
    assert (turn.reply, turn.interrupted) == ("First.", True)
    chat.engine.writer.clauses = CLAUSES
    assert chat.session("Hi", "First.", "Sorry") == session


def test_a_failure_in_mid_stream_reaches_the_client(chat):
    chat.engine.writer.clauses = (f"{1 / number}." for number in (1, 0))
    with pytest.raises(APIError, match="server failed"):
        list(chat.create(HI, stream=True))


def test_an_option_that_cannot_be_honoured_is_named(chat):
    aloud = {"modalities": ["audio"]}
    refused = [
        ("n", {"n": 2}),
        ("functions", {"functions": [{"name": "wave"}]}),
        ("grammar", {"extra_body": {"grammar": 'root ::= "yes"'}}),
        ("response_format", {"response_format": {"type": "json_object"}}),
        ("stop", {"stop": ["."]}),
        ("max_tokens", {"max_tokens": 5}),
        ("max_completion_tokens", {"max_completion_tokens": 47}),
        ("web_search_options", {"web_search_options": {}}),
        ("audio", aloud),
        ("audio", aloud | {"audio": {"format": "wav"}, "stream": True}),
        ("audio.format", aloud | {"audio": {"format": "mp3"}}),
        ("messages", {"messages": []}),
        ("messages", {"messages": [*HI, assistant("Hel")]}),
        ("messages", {"messages": [{"role": "tool", "content": "1", "tool_call_id": "a"}]}),
        ("messages.0.role", {"messages": [{"role": "narrator", "content": "1"}]}),
        ("messages.0.content.0.type", {"messages": [user([{"type": "smell"}])]}),
    ]
    for param, options in refused:
        with pytest.raises(BadRequestError) as refusal:
            chat.create(**{"messages": HI, **options})
        assert refusal.value.param == param
        assert refusal.value.body["message"].startswith(param)
    assert chat.http.get("/v1/sessions").json()["sessions"] == []


def test_the_values_that_stock_clients_send_unasked_are_taken(chat):
    neutral = {"n": 1, "tools": [], "tool_choice": "auto", "stop": ["\n", "</s>"]}
    neutral |= {"response_format": {"type": "text"}, "max_tokens": -1, "prediction": None}
    advice = {"top_p": 1, "seed": 0, "logit_bias": {"1": 1}, "store": False, "never_heard_of": [1]}
    answer = chat.create(HI, extra_body=advice, **neutral)
    assert answer.empathos["ignored"] == [*advice]


def test_bad_input_gets_openais_shape_and_makes_no_session(chat):
    broken = {"type": "input_audio", "input_audio": {"data": "not base64!"}}
    bodies = {
        "empty": json.dumps({"messages": [user(" ")]}),
        "not audio": json.dumps({"messages": [user([recording(b"%PDF-1.7")])]}),
        "60 s": json.dumps({"messages": [user([recording(as_wav(bytes(256_000), 4000))] * 2)]}),
        "base64": json.dumps({"messages": [user([broken])]}),
        "surrogate": json.dumps({"messages": [user("\ud800")]}),
        "JSON": '{"messages": [',
    }
    for cause, body in bodies.items():
        headers = {"content-type": "application/json"}
        answer = chat.http.post("/v1/chat/completions", content=body, headers=headers)
        assert answer.is_client_error
        assert cause in answer.json()["error"]["message"]
    assert chat.http.get("/v1/sessions").json()["sessions"] == []
