"""The Python client, its example, and the voice that they ask for."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from fakes import CLAUSES, fake_engine
from openai_rig import FakeSynthesiser, served

import empathos.client
from audio_affect.sound import RATE, decode, level
from dialogue_server.api.service import Service
from empathos.client import Client, EmpathosError

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/lamp_robot.py"


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv("EMPATHOS_KEY", raising=False)


@pytest.fixture
def url(store):
    with served(Service(fake_engine(store), FakeSynthesiser())) as http:
        yield str(http.base_url)


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("empathos.client.time", SimpleNamespace(sleep=(waits := []).append))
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


@pytest.mark.parametrize("page", ["client.md", "openai.md"])
def test_the_manuals_programs_run(url, page, capsys):
    programs = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    assert programs
    for program in programs:
        assert "http://127.0.0.1:8000" in program
        exec(program.replace("http://127.0.0.1:8000", url.rstrip("/")), {})
        assert " ".join(CLAUSES) in capsys.readouterr().out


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
