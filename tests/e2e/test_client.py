"""The Python client, its example, and the voice that they ask for."""

import io
import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from fakes import CLAUSES
from lab import Lab
from openai_rig import FakeSynthesiser, calling_engine, served, tool
from serving import wait_until
from websockets.exceptions import ConnectionClosedError

import empathos.client
from audio_affect.sound import RATE, decode, from_pcm, level
from audio_affect.synthesis import Synthesiser, hub_files
from dialogue_server.api.service import Service
from empathos.client import Client, EmpathosError
from model_kit.hub import model_file

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/lamp_robot.py"
PYTHON_310 = ROOT / ".py310/bin/python"


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv("EMPATHOS_KEY", raising=False)


@pytest.fixture
def service(store):
    return Service(calling_engine(store), FakeSynthesiser())


@pytest.fixture
def url(service):
    with served(service) as http:
        yield str(http.base_url)


@pytest.fixture
def waits(monkeypatch):
    clock = SimpleNamespace(sleep=(waits := []).append, monotonic=lambda: 0)
    monkeypatch.setattr("empathos.client.time", clock)
    return waits


def test_the_example_runs_with_only_the_clients_one_file(server, wav, tmp_path):
    (tmp_path / "news.wav").write_bytes(wav("I passed my driving test."))
    (tmp_path / "empathos").mkdir()
    (tmp_path / "empathos/__init__.py").touch()
    shutil.copy(empathos.client.__file__, tmp_path / "empathos")
    command = [sys.executable, shutil.copy(EXAMPLE, tmp_path), "--server", str(server.base_url)]
    said = ["My dog died last night.", "news.wav"]
    shown = subprocess.check_output([*command, *said], cwd=tmp_path, text=True, timeout=120)
    assert "#6496ff" in shown
    assert "leans closer" in shown
    assert "driving test" in shown
    sounds = [decode(io.BytesIO(path.read_bytes())) for path in tmp_path.glob("runs/lamp/*.wav")]
    assert [len(sound) > RATE / 2 for sound in sounds] == [True, True]


def programs_in(page, url):
    programs = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    assert programs
    assert all("http://127.0.0.1:8000" in program for program in programs)
    return [program.replace("http://127.0.0.1:8000", url.rstrip("/")) for program in programs]


@pytest.mark.parametrize("page", ["client.md", "openai.md"])
def test_the_manuals_programs_run(url, page, capsys):
    printed = [" ".join(CLAUSES), "It gave", "I'm fine.", "Tell me more."]
    for program in programs_in(page, url):
        exec(program, {})
        assert any(map(capsys.readouterr().out.__contains__, printed))


@pytest.mark.skipif(not PYTHON_310.exists(), reason="needs the Python 3.10 of .ci/programs")
def test_the_manuals_programs_run_on_ros_2_humbles_python_with_the_one_file(url, tmp_path):
    (tmp_path / "empathos").mkdir()
    shutil.copy(empathos.client.__file__, tmp_path / "empathos")
    program = "\n".join(["import sys; print(sys.version)", *programs_in("client.md", url)])
    shown = subprocess.check_output([PYTHON_310, "-E", "-c", program], cwd=tmp_path, text=True)
    assert (shown[:5], " ".join(CLAUSES) in shown) == ("3.10.", True)


def pitch_of(samples):
    """The median period of its loud stretches, as hertz."""
    frames = samples[: len(samples) // 640 * 640].reshape(-1, 640)
    loud = [frame for frame in frames if level(frame) > level(samples)]
    lags = [30 + np.correlate(frame, frame, "full")[669:839].argmax() for frame in loud]
    return RATE / np.median(lags)


def test_the_servers_voice_follows_a_behaviours_rate_pitch_and_volume(server):
    def measured(rate, pitch, volume):
        voice = {"rate": rate, "pitch": pitch, "volume": volume}
        samples = decode(io.BytesIO(client.speech("How are you feeling?", voice)))
        return np.array([1 / len(samples), pitch_of(samples), level(samples)])

    with Client(str(server.base_url)) as client:
        usual = measured(1, 1, 1)
        for voice in (0.82, 0.92, 0.8), (1.12, 1.12, 1), (0.5, 1.12, 0.5):
            assert measured(*voice) / usual == pytest.approx(voice, rel=0.04)
        assert len(decode(io.BytesIO(client.speech("...")))) < RATE


def test_a_voice_is_chosen_by_name_or_by_file_and_is_never_clipped(tmp_path):
    for file in hub_files("en_US-john-medium"):
        (tmp_path / Path(file[1]).name).symlink_to(model_file(*file))
    voice = Synthesiser(str(tmp_path / "en_US-john-medium.onnx"), threads=1)
    assert pitch_of(decode(io.BytesIO(voice.wav("How are you feeling?")))) < 160  # ours is over 190
    usual, loud = (from_pcm(voice.pcm("How are you feeling?", volume=v)) for v in (1, 2))
    assert level(loud) > 1.1 * level(usual)
    assert np.mean(abs(loud) > 0.99) < 0.001


def test_a_turn_whose_answer_is_lost_is_retried_and_taken_once(url, waits, monkeypatch):
    losses, send = [httpx.ReadError("reset"), None], httpx.HTTPTransport.handle_request

    def lossy(transport, request):
        answer = send(transport, request)
        if not losses:
            return answer
        answer.close()
        if error := losses.pop():
            raise error
        return httpx.Response(503, headers={"Retry-After": "7"}, text="<html>A proxy</html>")

    with Client(url) as client:
        session = client.start("Nao")
        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lossy)
        turns = [client.say(session, "Hello"), client.say(session, "Hello")]
        assert client.turns(session) == turns
    assert [turn["index"] for turn in turns] == [1, 2]
    assert waits == [7, 0.5]


def test_a_refusal_names_its_cause_and_is_not_retried(url, waits):
    with Client(url) as client, pytest.raises(EmpathosError, match="empty") as refusal:
        client.say(client.start("Nao"), " ")
    assert (refusal.value.status, waits) == (422, [])


def test_a_server_that_is_down_is_given_up(closed_port, waits):
    with Client(f"http://127.0.0.1:{closed_port}", retries=2) as client:
        with pytest.raises(EmpathosError, match="Cannot reach"):
            client.start("Nao")
        with pytest.raises(EmpathosError, match="Cannot reach"), client.stream("1"):
            pass
    assert waits == [0.25, 0.5]


def test_it_streams_under_its_key(url, store, monkeypatch):
    monkeypatch.setenv("EMPATHOS_KEY", store.keys.create("lamp", "robot") + "\r\n")
    with Client(url) as client, Client(url, store.keys.create("other", "robot")) as other:
        session = client.start("Lumi")
        with pytest.raises(EmpathosError, match="Unknown session"), other.stream(session):
            pass
        with client.stream(session) as stream:
            stream.send_audio(bytes(640))
            stream.send_text("Hello")
            for event in stream:
                if event["type"] == "say" and event["clause"] == 0:
                    with stream.speaking(event):
                        stream.interrupt()
                if event["type"] == "turn" and event["turn"]["interrupted"]:
                    break
        assert [turn["reply"] for turn in client.turns(session)] == CLAUSES[:1]
        client.delete(session)
        with pytest.raises(EmpathosError, match="Unknown session"):
            client.turns(session)


def next_of(events, kind):
    return next(event for event in events if event["type"] == kind)


def test_it_gives_a_persona_and_answers_calls_both_ways(url, service):
    with Client(url) as client:
        session = client.start(
            "Nao", persona={"role": "a guide"}, tools=[tool("wave", nested=True)]
        )
        (call,) = client.say(session, "wave")["tool_calls"]
        assert client.answer_calls(session, {call["id"]: "one"})["reply"] == "It gave one."
        with client.stream(session, silence_ms=500) as stream:
            stream.send_text("wave")
            stream.answer_calls({next_of(stream, "tool_calls")["calls"][0]["id"]: "two"})
            assert next_of(stream, "say")["text"] == "It gave two."
        assert service.engine.writer.requests[0].script.persona.role == "a guide"
        assert client.appraise("crisis")["safety"] == "crisis"


def test_it_runs_an_activity_and_keeps_memories(url, store):
    with Client(url) as client:
        session = client.start("Nao")
        script = {"steps": [{"say": "Breathe in."}, {"pause": 1}, {"say": "And out."}]}
        assert client.activity(session, script)["reply"] == "Breathe in."
        assert client.activity(session)["reply"] == "And out."
        assert "five short questions" in client.activity(session, "mood-check")["reply"]
        who = Lab(store).enrol("fused", memory=True)
        memory = client.remember(who, "Likes tea.")["id"]
        client.remember(who, "Likes coffee.", memory)
        assert [kept["text"] for kept in client.memories(who)] == ["Likes coffee."]
        client.forget(who, memory)
        assert client.memories(who) == []


def drop(stream):
    stream._socket.socket.shutdown(socket.SHUT_RDWR)


def test_a_stream_resumes_and_no_text_is_lost_or_taken_twice(url, waits, store):
    def is_stored(count):
        return sum(not turn.interrupted for turn in store.load(session).turns) == count

    with Client(url) as client, client.stream(session := client.start("Nao")) as stream:
        stream.send_text("One")
        wait_until(lambda: is_stored(1))
        while json.loads(stream._socket.recv())["type"] != "turn":  # lost on the way
            pass
        drop(stream)
        stream.send_audio(bytes(640))
        stream.send_text("Two")
        assert next(events := iter(stream)) == {"type": "stop"}
        assert [next_of(events, "turn")["turn"]["heard"] for _ in range(2)] == ["One", "Two"]
    with Client(url) as client:
        client.end(session)
        assert [(t["heard"], t["interrupted"]) for t in client.turns(session)] == [
            ("One", False),
            ("Two", False),
        ]
    assert waits == [0.25]


def test_a_stream_gives_up_on_a_server_that_is_gone_or_has_ended_it(service, waits):
    with served(service) as http, Client(str(http.base_url), retries=3) as client:
        with client.stream(session := client.start("Nao")) as stream:
            stream.send_text("Hello")
            next_of(stream, "turn")
            client.end(session)
            with pytest.raises(ConnectionClosedError, match="4410"):
                list(stream)
        assert waits == []
        stream = (held := ExitStack()).enter_context(client.stream(client.start("Nao")))
    with held, pytest.raises(ConnectionClosedError):
        list(stream)
    assert waits == [0.25, 0.5, 1]
