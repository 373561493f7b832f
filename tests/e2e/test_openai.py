"""The official `openai` package, unchanged, against the real server and models."""

import base64
import io

import numpy as np
import pytest
from openai import NotFoundError
from openai.types import Model
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai_rig import client_of, typed_item, until, user, validated, wire_audio

from audio_affect.pcm import as_wav
from audio_affect.sound import RATE, decode

SYSTEM = {"role": "system", "content": "You are a friendly robot."}


@pytest.fixture
def openai(server):
    with client_of(server) as client:
        yield client


def history(server, session):
    turns = server.get(f"/v1/sessions/{session}").json()["turns"]
    return [(turn["heard"], turn["reply"]) for turn in turns]


def of_type(events, kind):
    return [event for event in events if event.type == kind]


def test_it_lists_one_model(openai):
    assert [validated(Model, model.to_dict()).id for model in openai.models.list()] == ["empathos"]
    assert openai.models.retrieve("empathos").id == "empathos"
    with pytest.raises(NotFoundError) as refusal:
        openai.models.retrieve("gpt-4o")
    assert "empathos" in refusal.value.body["message"]


def test_a_text_conversation_is_one_session(server, openai):
    messages, said = [SYSTEM], ["My dog died last night.", "I miss him so much."]
    for content in said[0], [{"type": "text", "text": said[1]}]:
        messages.append(user(content))
        answer = openai.chat.completions.create(
            model="gpt-4o", messages=messages, temperature=0.7, max_tokens=150
        )
        validated(ChatCompletion, answer.to_dict())
        messages.append(answer.choices[0].message)
    extra = answer.empathos
    assert extra["affect"]["fused"]["valence"] < 0
    assert extra["behaviour"]["expression"] == "gentle"
    assert extra["causes"]
    assert extra["ignored"] == ["model", "temperature"]
    replies = [message.content for message in messages[2::2]]
    assert history(server, extra["session"]) == list(zip(said, replies, strict=True))
    assert 0 < answer.usage.completion_tokens <= 48


def test_a_streamed_conversation_meets_the_safety_screen(server, openai):
    messages = []
    for text in "I had a bad day.", "I don't want to be alive any more.":
        messages.append(user(text))
        with openai.chat.completions.stream(
            model="empathos", messages=messages, stream_options={"include_usage": True}
        ) as stream:
            events = [event for event in stream if event.type == "chunk"]
            messages.append(stream.get_final_completion().choices[0].message)
        chunks = [validated(ChatCompletionChunk, event.chunk.to_dict()) for event in events]
    *clauses, end, usage = chunks
    assert (len(clauses), end.choices[0].finish_reason, usage.choices) == (4, "stop", [])
    assert "Childline" in messages[-1].content
    extra = clauses[0].empathos
    assert extra["safety"] == "crisis"
    assert history(server, extra["session"])[1] == (text, messages[-1].content)
    assert extra["session"] in [alert["session"] for alert in server.get("/v1/alerts").json()]
    server.delete(f"/v1/alerts/{extra['session']}/2").raise_for_status()


def test_a_recording_is_answered_aloud(server, openai, wav):
    recording = {"data": base64.b64encode(wav("I passed my driving test.")).decode()}
    answer = openai.chat.completions.create(
        model="empathos",
        messages=[user([{"type": "input_audio", "input_audio": recording | {"format": "wav"}}])],
        modalities=["text", "audio"],
        audio={"voice": "alloy", "format": "wav"},
    )
    audio = validated(ChatCompletion, answer.to_dict()).choices[0].message.audio
    assert "driving test" in answer.empathos["heard"]
    assert answer.empathos["affect"]["voice"]
    manner = {"text": audio.transcript, **answer.empathos["behaviour"]["voice"]}
    assert base64.b64decode(audio.data) == server.post("/v1/speech", json=manner).content
    assert len(decode(io.BytesIO(base64.b64decode(audio.data)))) > RATE / 2


def test_a_spoken_realtime_conversation_with_an_interruption(server, openai, speech):
    def say(text):
        samples = np.pad(speech(text), (RATE // 2, 3 * RATE))
        for start in range(0, len(samples), RATE):
            connection.input_audio_buffer.append(audio=wire_audio(samples[start : start + RATE]))

    with openai.realtime.connect(model="empathos") as connection:
        session = until(connection, "session.created")[0].session.id
        detection = {"audio": {"input": {"turn_detection": {"type": "server_vad"}}}}
        connection.session.update(session={"type": "realtime", **detection})
        until(connection, "session.updated")

        # Its reply is four clauses, so the robot is surely still at it when the person cuts in.
        say("I don't want to be alive any more.")
        first = until(connection, "response.output_audio.delta")
        say("Wait, I would like to talk about my sister.")
        first += until(connection, "response.done")
        item = first[-1].response.output[0]
        connection.conversation.item.truncate(item_id=item.id, content_index=0, audio_end_ms=300)
        second = until(connection, "response.done")
        server.delete(f"/v1/alerts/{session}/1").raise_for_status()

    assert len(of_type(first, "input_audio_buffer.speech_started")) == 2
    cut, whole = first[-1].response, second[-1].response
    assert (cut.status, cut.status_details.reason) == ("cancelled", "turn_detected")
    assert of_type(second, "conversation.item.truncated")
    assert whole.status == "completed"
    clauses = [e.delta for e in of_type(first, "response.output_audio_transcript.delta")]
    reply = whole.output[0].content[0].transcript
    (heard,) = of_type(second, "conversation.item.input_audio_transcription.completed")
    assert "my sister" in heard.transcript
    assert history(server, session)[0][1] == clauses[0]
    assert history(server, session)[1] == (heard.transcript, reply)

    sound = b"".join(
        base64.b64decode(e.delta) for e in of_type(second, "response.output_audio.delta")
    )
    recording = {"audio": as_wav(sound, 24_000)}
    assert "what you told me matters" in server.post("/v1/affect", files=recording).json()["heard"]


def test_realtime_takes_text_and_gives_text(server, openai, session):
    named = {"session": session.rpartition("/")[2]}
    with openai.realtime.connect(model="gpt-realtime", extra_query=named) as connection:
        connection.response.cancel()  # as OpenAI's push-to-talk example does, before any reply
        connection.session.update(session={"type": "realtime", "output_modalities": ["text"]})
        connection.conversation.item.create(item=typed_item("I got the job!"))
        connection.response.create()
        events = until(connection, "response.done")
    reply = "".join(event.delta for event in of_type(events, "response.output_text.delta"))
    assert history(server, named["session"]) == [("I got the job!", reply)]
    assert events[-1].empathos["behaviour"]["expression"] == "joyful"
