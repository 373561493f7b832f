"""How soon the real server refuses bad input, while its memory is capped. Linux only."""

import io
import struct
import sys
import time
import wave
from functools import cache
from typing import Any

import av
import httpx
import numpy as np
import psutil

from dialogue_server.settings import Settings
from empathos.local_server import local_server

Request = dict[str, Any]

_ROUNDS, _HEADROOM = 5, 64_000_000


def raw_json(content: bytes) -> Request:
    return {"content": content, "headers": {"content-type": "application/json"}}


def wav_of_silence(seconds: int, rate: int = 8000) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, rate, 0, "NONE", ""))
        wav.writeframes(bytes(2 * rate * seconds))
    return file.getvalue()


def flac_of_silence(seconds: int, container: str = "flac", as_one_packet: bool = False) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream("flac", rate=16_000, layout="mono")
        stream.options = {"frame_size": "65535"}
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 16_000 * 60), np.int16), layout="mono")
        frame.sample_rate = 16_000
        packets = [packet for _ in range(seconds // 60) for packet in stream.encode(frame)]
        if as_one_packet:
            packet = av.Packet(b"".join(map(bytes, packets)))
            packet.stream, packet.pts, packet.time_base = stream, 0, packets[0].time_base
            output.mux(packet)
        else:
            output.mux(packets + stream.encode(None))
    return file.getvalue()


def wav_at_one_hertz() -> bytes:
    wav = wav_of_silence(10)
    return wav[:24] + struct.pack("<II", 1, 2) + wav[32:]


@cache
def bad_inputs() -> dict[str, tuple[Request, int, str]]:
    """Each with the status that it should get, and a piece of the `detail`."""

    def upload(content: bytes) -> Request:
        return {"files": {"audio": content}}

    return {
        "blank text": ({"json": {"text": " \n\u200b\0"}}, 422, "empty"),
        "long text": ({"json": {"text": "a" * 2001}}, 413, "2,000"),
        "cut JSON": (raw_json(b'{"text": "hi'), 422, "EOF while parsing"),
        "nested JSON": (raw_json(b"[" * 400_000 + b"]" * 400_000), 422, "32 levels"),
        "wide JSON": (raw_json(b"[" + b"{}," * 300_000 + b"0]"), 413, "50,000 values"),
        "large JSON": ({"json": {"text": "a" * 1_000_000}}, 413, "1 MB"),
        "lone surrogate": (raw_json(b'{"text": "\\ud800"}'), 422, "lone surrogate"),
        "lone low surrogate": (raw_json(b'{"text": "a\\udc00b"}'), 422, "lone surrogate"),
        "not UTF-8": (raw_json(b'{"text": "Zo\xeb"}'), 422, "UTF-8"),
        "not a number": (raw_json(b'{"text": NaN}'), 422, "not valid"),
        "empty file": (upload(b""), 415, "empty"),
        "PDF": (
            upload(b"%PDF-1.7\n1 0 obj\n<< /Type /Catalog >>\nendobj\n%%EOF"),
            415,
            "not audio",
        ),
        "an hour in FLAC": (upload(flac_of_silence(3600)), 413, "60 s"),
        "an hour in one packet": (upload(flac_of_silence(3600, "matroska", True)), 415, "packets"),
        "WAV at 1 Hz": (upload(wav_at_one_hertz()), 415, "1 Hz"),
        "large file": (upload(bytes(25_000_001)), 413, "25 MB"),
    }


def refuses_all(server: httpx.Client) -> bool:
    turns = f"/v1/sessions/{server.post('/v1/sessions').json()['id']}/turns"
    server.post(turns, json={"text": "Hello"}).raise_for_status()
    time.sleep(2)  # for it to read ahead
    (process,) = psutil.Process().children()
    cap, all_refused = process.memory_info().data + _HEADROOM, True
    process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
    for name, (request, status, cause) in bad_inputs().items():
        answers = [server.post(turns, **request) for _ in range(_ROUNDS)]
        refused = all(each.status_code == status and cause in each.text for each in answers)
        slowest = max(each.elapsed.total_seconds() for each in answers)
        verdict = f"{answers[-1].status_code} {answers[-1].json().get('detail')}"
        print(f"{'ok' if refused else 'WRONG':5} {name:22} {1000 * slowest:4.0f} ms  {verdict}")
        all_refused &= refused
    return all_refused and server.post(turns, json={"text": "Hello"}).is_success


if __name__ == "__main__":
    with local_server(Settings()) as client:
        sys.exit(not refuses_all(client))
