"""System prompts, tools, Responses and the audio routes, through the official package."""

import io
import json
from contextlib import closing

import pytest
from fakes import CLAUSES
from lab import Lab
from openai import APIStatusError, BadRequestError
from openai.types.audio import Transcription, TranscriptionStreamEvent, TranscriptionVerbose
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from openai_rig import (
    Served,
    assistant,
    result_item,
    tool,
    typed_item,
    until,
    user,
    validated,
)
from serving import bearer, wait_until
from talk import vowel
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from audio_affect.pcm import as_wav
from audio_affect.sound import RATE, decode, to_pcm
from dialogue_server.persona.persona import Persona
from dialogue_server.store.database import StorageError

REPLY = " ".join(CLAUSES)
TOOLS = [tool("wave", nested=True)]
SOUND = as_wav(to_pcm(vowel(1)), RATE)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with closing(Served(tmp_path_factory.mktemp("home"))) as served:
        yield served


def system(text, role="system"):
    return {"role": role, "content": text}


def result(call_id, content="ok"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def called(call_id):
    function = {"name": "wave", "arguments": "{}"}
    return {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]}


@pytest.mark.parametrize("stream", [False, True])
def test_a_chats_call_and_its_result_are_one_session(lab, stream):
    def ask():
        if not stream:
            answer = validated(ChatCompletion, lab.chat(messages, tools=TOOLS).to_dict())
            return answer.choices[0], answer.empathos["session"]
        options = {"model": "empathos", "messages": messages, "extra_body": {"tools": TOOLS}}
        with lab.openai.chat.completions.stream(**options) as events:
            chunks = [event.chunk.to_dict() for event in events if event.type == "chunk"]
            first, *_ = (validated(ChatCompletionChunk, chunk) for chunk in chunks)
            return events.get_final_completion().choices[0], first.empathos["session"]

    messages = [system("Be brief."), user("Please wave")]
    choice, session = ask()
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, call.function.arguments) == ("tool_calls", '{"n": 1}')
    messages += [choice.message.model_dump(), result(call.id)]
    assert ask()[1] == session
    assert lab.history(session) == [("Please wave", ""), ("", "It gave ok.")]
    assert lab.asked.script.persona.instructions == "Be brief."


def test_a_history_with_another_servers_calls_is_answered_even_if_it_reuses_an_id(lab):
    once = [user("Hi"), called("call_0"), result("call_0"), assistant("Done.")]
    answer = lab.chat(
        [result("trimmed"), *once, user("Again"), called("call_0"), result("call_0", "two")]
    )
    said = [("Hi", ""), ("", "Done."), ("Again", ""), ("", "It gave two.")]
    assert lab.history(answer.empathos["session"]) == said


def test_words_after_a_result_whose_reply_went_unheard_are_answered(lab):
    messages = [user("Do wave")]
    messages += [call := lab.chat(messages, tools=TOOLS).choices[0].message]
    messages += [result(call.tool_calls[0].id)]
    session = lab.chat(messages, tools=TOOLS).empathos["session"]
    extra = lab.chat([*messages, user("crisis")], tools=TOOLS).empathos
    assert (extra["session"], extra["safety"]) == (session, "crisis")


def test_later_system_messages_direct_one_reply_and_the_prompt_may_change(lab):
    messages = [system("Be brief."), system("Greet them.", "developer")]
    session = lab.chat(messages).empathos["session"]
    messages += [assistant(REPLY), system("They are quiet.", "developer")]
    lab.chat(messages)
    lab.chat([system("Be kind."), *messages[1:], assistant(REPLY), user("Sorry")])
    turns = lab.store.load(session).turns
    said = [("", "Greet them."), ("", "They are quiet."), ("Sorry", None)]
    assert [(turn.heard, turn.direction) for turn in turns] == said
    assert lab.asked.script.persona.instructions == "Be kind."


def test_a_study_keeps_its_instructions_and_takes_the_callers_tools(lab):
    study = Lab(lab.store)
    lab.store.set_persona(
        session := study.begin(study.enrol("fused")), Persona(instructions="Ours.")
    )
    answer = lab.chat(
        [system("Theirs."), user("wave")], tools=TOOLS, extra_query={"session": session}
    )
    assert (answer.empathos["ignored"], answer.choices[0].finish_reason) == (
        ["instructions"],
        "tool_calls",
    )
    assert lab.asked.script.persona.instructions == "Ours."


def test_a_prompt_that_cannot_be_stored_holds_up_no_alarm(lab, monkeypatch):
    def fail(*_):
        raise StorageError("The disk is full.")

    named = {"session": lab.http.post("/v1/sessions").json()["id"]}
    monkeypatch.setattr(lab.store, "set_persona", fail)
    assert lab.chat([system("New."), user("crisis")], extra_query=named).empathos["safety"]


def test_a_picture_hides_no_words(lab):
    picture = {"type": "image_url", "image_url": {"url": "data:,"}}
    extra = lab.chat([user([{"type": "text", "text": "crisis"}, picture])]).empathos
    assert (extra["safety"], extra["ignored"]) == ("crisis", ["messages.attachments"])
    assert lab.chat([user([picture])]).empathos["heard"] == ""
    assert "cannot see" in lab.asked.aside.direction


def test_responses_go_on_by_id_or_by_history(lab):
    first = lab.respond("Please wave", instructions="Be brief.", tools=[tool("wave")])
    (call,) = validated(Response, first.to_dict()).output
    second = lab.respond([result_item(call.call_id, "ok")], previous_response_id=first.id)
    assert validated(Response, second.to_dict()).output_text == "It gave ok."
    assert lab.history(first.empathos["session"]) == [("Please wave", ""), ("", "It gave ok.")]
    assert (lab.asked.script.persona.instructions, lab.asked.tools) == ("Be brief.", ())

    first = lab.respond(items := [user("Now wave")], tools=[tool("wave")])
    items += [{"type": "reasoning"}, *first.output, result_item(first.output[0].call_id, "ok")]
    assert lab.respond(items).empathos["session"] == first.empathos["session"]


def test_going_on_from_an_older_response_leaves_its_record_alone(lab):
    first = lab.respond("Hello")
    cats, dogs = (lab.respond(pet, previous_response_id=first.id) for pet in ("Cats", "Dogs"))
    for answer, pet in (cats, "Cats"), (dogs, "Dogs"):
        assert lab.history(answer.empathos["session"]) == [("Hello", REPLY), (pet, REPLY)]
    stranger = bearer(lab.store.keys.create("stranger", "robot"))
    for previous, headers in (first.id, stranger), ("resp_1", {}), (f"{first.id}0", {}):
        with pytest.raises(BadRequestError) as refusal:
            lab.respond("Hi", previous_response_id=previous, extra_headers=headers)
        assert refusal.value.code == "previous_response_not_found"


@pytest.mark.parametrize(("said", "kind"), [("Hello", "message"), ("wave", "function_call")])
def test_a_streamed_response_is_put_together_by_the_package(lab, said, kind):
    raw = [e.to_dict() for e in lab.respond(said, tools=[tool("wave")], stream=True)]
    events = [validated(ResponseStreamEvent, event) for event in raw]
    assert [event.sequence_number for event in events] == [*range(len(events))]
    assert events[0].response.empathos["behaviour"]
    with lab.openai.responses.stream(model="empathos", input=said, tools=[tool("wave")]) as stream:
        text = "".join(e.delta for e in stream if e.type == "response.output_text.delta")
        whole = stream.get_final_response()
    assert ([item.type for item in whole.output], text) == ([kind], whole.output_text)


def test_a_failure_in_mid_stream_ends_the_response_as_failed(lab, monkeypatch):
    monkeypatch.setattr(lab.engine.writer, "clauses", (f"{1 / number}." for number in (1, 0)))
    last = [*lab.respond("Hello", stream=True)][-1]
    assert validated(ResponseStreamEvent, last.to_dict()).response.status == "failed"


def test_a_recording_is_transcribed_with_its_affect_and_not_kept(lab):
    def transcribe(sound=SOUND, **options):
        return lab.openai.audio.transcriptions.create(model="whisper-1", file=sound, **options)

    before = lab.sessions()
    answer = validated(Transcription, transcribe(language="en", temperature=0).to_dict())
    assert (answer.text, answer.empathos["affect"]["voice"]["emotion"]) == ("I'm fine.", "sad")
    assert answer.empathos["ignored"] == ["model", "temperature"]
    assert transcribe(response_format="text") == "I'm fine."
    verbose = transcribe(response_format="verbose_json").to_dict()
    assert validated(TranscriptionVerbose, verbose).duration == 1
    events = [validated(TranscriptionStreamEvent, e.to_dict()) for e in transcribe(stream=True)]
    assert (events[0].delta, events[1].text) == ("I'm fine.", "I'm fine.")
    refused = {"language": {"language": "fr"}, "response_format": {"response_format": "srt"}}
    for cause, options in (refused | {"not audio": {"sound": b"%PDF-1.7"}}).items():
        with pytest.raises(APIStatusError, match=cause):
            transcribe(**options)
    assert lab.sessions() == before


@pytest.mark.parametrize("kind", ["mp3", "opus", "aac", "flac", "wav", "pcm"])
def test_speech_comes_in_each_format(lab, kind):
    answer = lab.openai.audio.speech.create(
        model="tts-1", voice="alloy", input="Hello", response_format=kind, speed=0.8
    )
    file = as_wav(answer.content, 24_000) if kind == "pcm" else answer.content
    assert len(decode(io.BytesIO(file))) == pytest.approx(RATE, rel=0.1)
    assert answer.response.headers["Empathos-Ignored"] == "model, voice"
    assert lab.service.synthesiser.calls[-1] == ("Hello", 0.8, 1, 1)


def test_a_page_of_another_origin_needs_a_key_and_can_give_it_as_a_subprotocol(lab):
    def opened(key):
        offered = ["realtime", f"openai-insecure-api-key.{key}"]
        return connect(url, origin=page["origin"], subprotocols=offered, proxy=None)

    page, key = {"origin": "http://localhost:1"}, lab.store.keys.create("page", "robot")
    url = str(lab.http.base_url.copy_with(scheme="ws", path="/v1/realtime"))
    with opened(key) as socket:
        assert socket.subprotocol == "realtime"
        assert key not in str(socket.response.headers)
        assert lab.store.keys.owner_of(json.loads(socket.recv(30))["session"]["id"]) == "page"
    for wrong, status in ("none", "403"), ("emp_0", "401"):
        with pytest.raises(InvalidStatus, match=status):
            opened(wrong)

    asking = page | {"access-control-request-method": "POST"}
    allowed = lab.http.options("/v1/responses", headers=asking).headers
    assert allowed["access-control-allow-origin"] == "*"
    assert "access-control-allow-credentials" not in allowed
    for headers, status in (page, 403), (page | bearer(key), 200):
        assert lab.http.get("/v1/models", headers=headers).status_code == status
    ours = lab.http.get("/v1/caller", headers=page | bearer(key))
    assert "access-control-allow-origin" not in ours.headers


@pytest.mark.parametrize("named", [False, True])
def test_a_chat_that_goes_on_after_a_goodbye_is_answered(lab, named):
    query = {"session": lab.http.post("/v1/sessions").json()["id"]} if named else {}
    messages = [system("Be brief."), user("goodbye")]
    parting = lab.chat(messages, extra_query=query)
    after = lab.chat([*messages, parting.choices[0].message, user("Wait")], extra_query=query)
    first, second = (lab.store.load(a.empathos["session"]) for a in (parting, after))
    assert parting.empathos["farewell"] == "asked"
    assert (first.id == second.id, bool(first.ended_at), second.ended_at) == (
        named,
        not named,
        None,
    )
    assert after.choices[0].message.content == REPLY


def test_a_realtime_client_goes_on_in_a_new_conversation_after_a_goodbye(lab):
    with lab.openai.realtime.connect(model="empathos") as connection:
        options = {
            "instructions": "Be brief.",
            "tools": [tool("wave")],
            "output_modalities": ["text"],
        }
        connection.session.update(session={"type": "realtime", **options})
        connection.conversation.item.create(item=typed_item("goodbye"))
        connection.response.create()
        first = until(connection, "response.done")[-1].empathos["session"]
        second = until(connection, "session.updated")[-1].session.id
        connection.conversation.item.create(item=typed_item("wave"))
        connection.response.create()
        assert until(connection, "response.done")[-1].response.output[0].name == "wave"
    assert lab.store.load(first).ended_at
    assert lab.history(second) == [("wave", "")]


def test_a_client_that_reconnects_to_its_session_records_no_history_twice(lab):
    named = {"session": lab.chat([user("Only once")]).empathos["session"]}
    with lab.openai.realtime.connect(model="empathos", extra_query=named) as connection:
        echo = {"type": "message", **assistant([{"type": "output_text", "text": REPLY}])}
        for item in typed_item("Only once"), echo, typed_item("More"):
            connection.conversation.item.create(item=item)
        connection.response.create()
        until(connection, "response.done")
    wait_until(lambda: not lab.service.is_present(named["session"]))
    assert lab.history(named["session"]) == [("Only once", REPLY), ("More", REPLY)]
