"""Requests shaped as the Reachy Mini conversation app and Open WebUI 0.12 shape theirs."""

import base64
import json
from contextlib import closing

import numpy as np
import pytest
from fakes import CLAUSES
from openai_rig import Served, assistant, result_item, tool, typed_item, until, user, wire_audio
from talk import silence, vowel

from audio_affect.listener import Hearing
from audio_affect.pcm import as_wav
from audio_affect.sound import RATE, to_pcm

REPLY = " ".join(CLAUSES)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with closing(Served(tmp_path_factory.mktemp("home"))) as served:
        yield served


def reachys_session(rate):
    pcm = {"type": "audio/pcm", "rate": rate}
    hearing = {
        "format": pcm,
        "transcription": {"model": "gpt-4o-transcribe", "language": "en"},
        "turn_detection": {"type": "server_vad", "interrupt_response": True},
    }
    return {
        "type": "realtime",
        "instructions": "You are a small desk robot.",
        "audio": {"input": hearing, "output": {"format": pcm, "voice": "cedar"}},
        "tools": [tool("camera"), tool("dance")],
        "tool_choice": "auto",
    }


@pytest.mark.parametrize(
    ("model", "rate"), [({"model": "gpt-realtime"}, 24_000), ({}, None)], ids=["OpenAI", "local"]
)
def test_reachy_mini_looks_with_its_camera_and_answers_aloud(lab, monkeypatch, model, rate):
    monkeypatch.setattr(lab.engine.listener, "hearing", Hearing("Use your camera.", None))
    sounds = silence(0.3), vowel(1), silence(3)
    native = base64.b64encode(to_pcm(np.concatenate(sounds))).decode()
    with lab.openai.realtime.connect(**model) as connection:
        connection.session.update(session=reachys_session(rate))
        connection.input_audio_buffer.append(audio=wire_audio(*sounds) if rate else native)
        # The package's types know of no other rate than 24 kHz.
        call = until(connection, "response.function_call_arguments.done", checked=bool(rate))[-1]
        until(connection, "response.done")
        connection.conversation.item.create(item=result_item(call.call_id, "a picture"))
        picture = {"type": "input_image", "image_url": "data:image/jpeg;base64,AAAA"}
        connection.conversation.item.create(item={"type": "message", **user([picture])})
        connection.response.create(response={"instructions": "Answer from the result, briefly."})
        events = until(connection, "response.done")
    done, deltas = events[-1], [e.delta for e in events if e.type == "response.output_audio.delta"]
    assert (call.name, done.response.usage.output_token_details.text_tokens) == ("camera", 4)
    assert len(b"".join(map(base64.b64decode, deltas))) == pytest.approx(2 * (rate or RATE), 0.01)
    asked, answered = lab.store.load(done.empathos["session"]).turns
    assert 1000 <= asked.speech_ms <= 1900
    assert len(np.trim_zeros(lab.engine.listener.samples.round(1))) == pytest.approx(RATE, 0.1)
    assert (answered.heard, answered.reply) == ("", "It gave a picture.")
    assert "cannot see" in answered.direction


@pytest.mark.parametrize(("prompt", "calls"), [("dance if you like", ["dance"]), ("rest", [])])
def test_reachy_minis_idle_prompt_is_not_the_persons_and_is_not_answered_aloud(
    lab, monkeypatch, prompt, calls
):
    monkeypatch.setattr(lab.engine.writer, "clauses", [])
    with lab.openai.realtime.connect(model="gpt-realtime") as connection:
        connection.session.update(session=reachys_session(24_000))
        connection.conversation.item.create(item=typed_item(f"[Idle for 180 s] {prompt}"))
        connection.response.create(
            response={"instructions": "No speech.", "tool_choice": "required"}
        )
        done = until(connection, "response.done")[-1]
    assert [item.name for item in done.response.output] == calls
    assert lab.history(done.empathos["session"]) == [("", "")]


def test_open_webui_chats_with_local_options_and_its_built_in_tools(lab):
    def ask():
        body = {"model": "empathos", "messages": messages, "stream": True, "tools": tools}
        lines = lab.http.post("/v1/chat/completions", json=body | options).text.split("\n\n")
        assert lines[-2:] == ["data: [DONE]", ""]
        return [json.loads(line.removeprefix("data: ")) for line in lines[:-2]]

    options = {"top_k": 40, "min_p": 0.05, "num_ctx": 4096, "repeat_penalty": 1.1, "think": False}
    tools = [tool(name, nested=True) for name in ("timestamp", *(f"t{n}" for n in range(70)))]
    messages = [{"role": "system", "content": "Be concise."}, user("Get a timestamp")]
    first, second, _ = ask()
    assert first["empathos"]["ignored"] == [*options, "tools[64:]"]
    (call,) = second["choices"][0]["delta"]["tool_calls"]
    messages.append(assistant("") | {"tool_calls": [call], "reasoning_content": ""})
    noon = [{"type": "input_text", "text": "noon"}]
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": noon})
    session = ask()[0]["empathos"]["session"]
    assert lab.history(session) == [("Get a timestamp", ""), ("", "It gave noon.")]
    assert session == first["empathos"]["session"]


@pytest.mark.parametrize("route", ["chat/completions", "responses"])
def test_open_webuis_titles_and_tags_reach_no_record_and_no_detector(lab, monkeypatch, route):
    def ask(text, headers=None):
        body = {"messages" if "chat" in route else "input": [user(text)], "stream": False}
        return lab.http.post(f"/v1/{route}", json=body, headers=headers)

    history = "<chat_history>\nUSER: " + "I feel awful. " * 300 + "\n</chat_history>"
    before = lab.sessions()
    with monkeypatch.context() as patch:
        patch.setattr(lab.engine, "detector", None)
        unmarked = ask(f"### Task:\nName this chat, in JSON.\n### Chat History:\n{history}")
        marked = ask("A lab's own template", {"Empathos-Task": "title_generation"})
    for answer in unmarked, marked:
        assert ('"{}"' in answer.text, answer.json()["empathos"]["session"]) == (True, None)
    assert lab.sessions() == before
    # It sends the header with the person's own messages too, and then it is empty.
    assert ask("crisis", {"Empathos-Task": ""}).json()["empathos"]["safety"] == "crisis"


def test_open_webui_dictates_and_reads_aloud(lab):
    files = {"file": ("recording.wav", as_wav(to_pcm(vowel(1)), RATE))}
    heard = lab.http.post("/v1/audio/transcriptions", files=files, data={"model": "whisper-1"})
    assert heard.json()["text"] == "I'm fine."
    said = lab.http.post(
        "/v1/audio/speech", json={"model": "tts-1", "voice": "alloy", "input": "Hi"}
    )
    assert (said.headers["content-type"], said.content[:3]) == ("audio/mpeg", b"ID3")
