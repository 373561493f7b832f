"""Bodies that a turn must refuse, each with its status and a piece of its `detail`."""

import io
import struct
import wave

import av
import numpy as np


def raw_json(content):
    return {"content": content, "headers": {"content-type": "application/json"}}


def wav_of_silence(seconds, rate=8000):
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, rate, 0, "NONE", ""))
        wav.writeframes(bytes(2 * rate * seconds))
    return file.getvalue()


def flac_of_silence(seconds, container="flac", as_one_packet=False):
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


def wav_at_one_hertz():
    wav = wav_of_silence(10)
    return wav[:24] + struct.pack("<II", 1, 2) + wav[32:]


def bad_inputs():
    def upload(content):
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
