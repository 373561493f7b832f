"""Each stated limit, against the real HTTP server."""

import asyncio
import io
import json
import select
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from socket import create_connection, create_server

import pytest
from fakes import Clock, local_client
from fastapi import HTTPException
from hypothesis import given
from hypothesis import strategies as st
from serving import bearer, fake_app, serving, wait_until
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from audio_affect.sound import AudioTooLongError, NotAudioError, decode
from audio_affect.synthesis import Synthesiser
from benchmarks.bad_input import bad_inputs, raw_json, wav_of_silence
from dialogue_server.api.middleware import bodies, connections, sockets
from dialogue_server.api.middleware.bodies import MAX_DEPTH, checked_json
from dialogue_server.api.middleware.callers import Caller
from dialogue_server.api.middleware.rate_limits import MAX_REQUESTS_AT_ONCE, Bucket, RateLimits
from dialogue_server.api.stream import MAX_FRAME_BYTES
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.settings import Settings
from model_kit.jobs import Job


@pytest.fixture
def client(store):
    with serving(fake_app(store)) as opened:
        yield opened


def new_session(client, **request):
    return "/v1/sessions/" + client.post("/v1/sessions", **request).json()["id"]


def test_bad_input_is_refused_by_name_before_any_model_runs(client):
    path, engine = new_session(client), client.server.config.app.state.service.engine
    for name, (request, status, cause) in bad_inputs().items():
        for route in (f"{path}/turns", "/v1/affect"):
            answer = client.post(route, **request)
            assert (answer.status_code, cause in answer.text) == (status, True), (name, answer.text)
    assert engine.agent.scripts == []
    assert client.post(f"{path}/turns", json={"text": "Hello"}).json()["index"] == 1


def test_a_refusal_takes_little_memory():
    """Counts what Python and NumPy hold. benchmarks/bad_input.py caps the whole process."""
    for name, (request, _, _) in bad_inputs().items():
        content = request.get("content") or request.get("files", {}).get("audio")
        if content:
            check = checked_json if "content" in request else lambda c: decode(io.BytesIO(c), 60)
            tracemalloc.start()
            with pytest.raises((RefusedError, NotAudioError, AudioTooLongError)):
                check(content)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < 10e6, name


@pytest.mark.parametrize("route", ["/v1/sessions", "/v1/speech", "/v1/chat/completions"])
def test_every_json_body_has_the_same_checks(client, route):
    for content, cause in [
        (b'{"a": "', "EOF"),
        (b"[" * 100_000, "32 levels"),
        (b"[" + b"0," * 60_000, "50,000"),
        (b'{"situation": "\\ud800"}', "surrogate"),
        (b'{"situation": "\xeb"}', "UTF-8"),
    ]:
        answer = client.post(route, **raw_json(content))
        assert (answer.is_client_error, cause in answer.text) == (True, True), answer.text


@given(st.text(st.sampled_from('[]{},\\"é a')), st.integers(MAX_DEPTH - 1, MAX_DEPTH + 1))
def test_only_brackets_outside_strings_count_as_nesting(text, depth):
    body = ("[" * depth + json.dumps(text) + "]" * depth).encode()
    if depth <= MAX_DEPTH:
        assert checked_json(body) == body
    else:
        with pytest.raises(RefusedError, match="nested"):
            checked_json(body)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it_reads_the_same(client, encoding):
    body = raw_json('{"text": "Zoë 😢"}\r\n'.encode(encoding))
    assert client.post("/v1/affect", **body).json()["heard"] == "Zoë 😢"


def test_a_broken_form_is_refused(client):
    part = b'--b\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n%s\r\n'
    audio = part % (b"audio", b'; filename="a"', wav_of_silence(1))
    for kind, body in [
        ("", audio),
        ("; boundary=b", b"no boundary here"),
        ("; boundary=b", b"--b\r\nno colon\r\n\r\n"),
        ("; boundary=b", audio[:500]),
        ("; boundary=b", audio + audio + b"--b--"),
    ]:
        headers = {"content-type": f"multipart/form-data{kind}"}
        answer = client.post("/v1/affect", content=body, headers=headers)
        assert (answer.is_client_error, bool(answer.json()["detail"])) == (True, True), body[:80]


def test_an_upload_opens_no_other_file_or_address(client, tmp_path):
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    (own := tmp_path / "own.wav").write_bytes(wav_of_silence(1))
    with create_server(("127.0.0.1", 0)) as listener:
        for target in (own, f"http://127.0.0.1:{listener.getsockname()[1]}/own.wav"):
            for name, script in {
                "a.m3u8": playlist.format(target),
                "a.ffconcat": f"ffconcat version 1.0\nfile '{target}'\n",
            }.items():
                answer = client.post("/v1/affect", files={"audio": (name, script.encode())})
                assert answer.status_code == 415
        assert select.select([listener], [], [], 0)[0] == []


def test_a_bucket_allows_a_burst_and_then_its_rate():
    bucket = Bucket(3, 60, clock := Clock())
    assert [bucket.take() for _ in range(4)] == [0, 0, 0, 20]
    clock.now += 20
    assert [bucket.take() for _ in range(2)] == [0, 20]
    clock.now += 9999
    assert [bucket.take() for _ in range(4)] == [0, 0, 0, 20]


def test_one_key_past_its_rate_holds_up_no_other(store):
    eager, calm = (bearer(store.keys.create(name, "robot")) for name in ("eager", "calm"))
    with serving(fake_app(store, max_requests_per_minute=2)) as client:
        *allowed, refused = [client.post("/v1/sessions", headers=eager) for _ in range(3)]
        assert [answer.status_code for answer in (*allowed, refused)] == [201, 201, 429]
        assert 0 < int(refused.headers["retry-after"]) <= 30
        assert "2 requests a minute" in refused.text
        assert client.post("/v1/sessions", headers=calm).status_code == 201


def test_a_server_that_cannot_keep_up_refuses_new_robots_until_it_does(store):
    app, release = fake_app(store), threading.Event()
    client, service = local_client(app), app.state.service
    with ThreadPoolExecutor(2) as threads:
        for _ in range(2):  # one holds the processor, and the other is long overdue
            threads.submit(service._scheduler.run, Job(release.wait, service.engine.clock() - 60))
        try:
            wait_until(lambda: len(service._scheduler) == 2)
            refusal = client.post("/v1/sessions")
        finally:
            release.set()
    assert (refusal.status_code, "cannot keep up" in refusal.text) == (503, True)
    assert client.post("/v1/sessions").status_code == 201


def test_a_robot_cannot_take_every_place(store):
    robot = bearer(store.keys.create("nao", "robot"))
    with serving(fake_app(store, max_streams=1)) as client:
        url = f"{client.ws_url}{new_session(client, headers=robot)}/stream"
        with connect(url, additional_headers=robot), pytest.raises(InvalidStatus, match="429"):
            connect(url, additional_headers=robot).close()
    allowances, caller = RateLimits(Settings()), Caller(owner="nao", role="robot")
    for _ in range(2):  # and they are given back
        with ExitStack() as held:
            for _ in range(MAX_REQUESTS_AT_ONCE):
                held.enter_context(allowances.spent_by(caller, False))
            with pytest.raises(HTTPException, match="at once"):
                held.enter_context(allowances.spent_by(caller, False))


def test_an_idle_stream_gives_up_its_place_but_the_console_stays(store):
    with serving(fake_app(store, idle_seconds=0.2, max_conversations=1)) as client:
        with connect(f"{client.ws_url}/v1/watch") as watcher:
            url = f"{client.ws_url}{new_session(client)}/stream"
            with connect(url) as stream, pytest.raises(ConnectionClosed, match=r"4408.*0\.2 s"):
                stream.recv(30)
            assert watcher.ping().wait(30)
        while (status := client.post("/v1/sessions").status_code) == 503:
            pass
        assert status == 201


def test_a_frame_past_the_limit_closes_the_stream(client):
    with connect(f"{client.ws_url}{new_session(client)}/stream") as stream:
        assert not stream.protocol.extensions
        with suppress(ConnectionClosed):
            stream.send(bytes(MAX_FRAME_BYTES + 1))
        with pytest.raises(ConnectionClosed):
            stream.recv(30)


def test_a_flood_of_frames_is_slowed_and_none_is_lost(monkeypatch):
    clock, numbers = Clock(), iter(range(10**6))
    monkeypatch.setattr(sockets, "Bucket", lambda *limits: Bucket(*limits, clock))

    async def sleep(seconds):
        clock.now += seconds + 1e-9

    async def receive():
        return {"type": "websocket.receive", "bytes": bytes(2_000_000), "number": next(numbers)}

    async def flood():
        socket = sockets.LimitedSocket(receive, None, None, None)
        return [(await socket.receive())["number"] for _ in range(30)]

    monkeypatch.setattr(sockets.asyncio, "sleep", sleep)
    began = clock.now
    assert asyncio.run(flood()) == list(range(30))
    assert clock.now - began == pytest.approx(20)


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (b"", b""),
        (b"GET /health HTTP/1.1\r\nHost: loc", b""),
        (
            b"POST /v1/affect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
            b"Content-Type: application/json\r\n\r\n{",
            b"HTTP/1.1 408",
        ),
    ],
)
def test_a_request_that_stalls_is_dropped(client, monkeypatch, sent, answer):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.2)
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.3)
    with create_connection(("127.0.0.1", client.base_url.port), 30) as slow:
        slow.sendall(sent)
        assert slow.makefile("rb").read()[:12] == answer


def test_the_voice_keeps_to_its_threads_and_breaths_and_refuses_endless_numerals(monkeypatch):
    voice, parts = Synthesiser(threads=1), []
    assert voice._voice.session.get_session_options().intra_op_num_threads == 1
    monkeypatch.setattr(voice, "_plain", lambda part, *_: parts.append(part) or b"")
    voice.pcm("and so on " * 200)
    assert max(map(len, parts)) < 210
    assert sum(part.count("and") for part in parts) == 200
    with pytest.raises(AudioTooLongError, match="4,000"):
        voice.pcm("777777777, " * 180)
