"""`--writer URL` against llama.cpp's real server, with random weights and a grammar for words."""

import shutil
import socket
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import pytest
from fakes import CLAUSES, local_client
from serving import fake_app, wait_until

from dialogue_server.writers.remote import RemoteWriter

PROGRAM = shutil.which("llama-server", path=Path(__file__).parents[2] / ".llama/bin")
PROGRAM = PROGRAM or shutil.which("llama-server")
KEY, REPLY, WIDTH = "sk-aardvark", "Poor you. Who helps?", 32

pytestmark = pytest.mark.skipif(not PROGRAM, reason="needs llama-server, which .ci/run installs")


def packed(value):
    """A GGUF value's type, and its bytes."""
    if isinstance(value, list):
        kinds, items = zip(*map(packed, value), strict=True)
        return 9, struct.pack("<IQ", kinds[0], len(items)) + b"".join(items)
    if isinstance(value, str):
        return 8, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, np.int32):
        return 5, struct.pack("<i", value)
    return (
        (6, struct.pack("<f", value)) if isinstance(value, float) else (4, struct.pack("<I", value))
    )


def write_tiny_llama(path):
    """One layer, with a token for each byte."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    sizes = {"context_length": 16_384, "block_count": 1, "attention.head_count": 1}
    sizes |= {"embedding_length": WIDTH, "feed_forward_length": WIDTH}
    fields = {f"llama.{name}": size for name, size in sizes.items()} | {
        "general.architecture": "llama",
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [*np.array([2, 3, 3, *[6] * 256], np.int32)],
    }
    square = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    shapes = {f"blk.0.{name}": (WIDTH, WIDTH) for name in square}
    shapes |= dict.fromkeys(["blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"], (WIDTH,))
    shapes["token_embd"] = (WIDTH, len(tokens))

    head, weights = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(fields)), b""
    for name, value in fields.items():
        kind, content = packed(value)
        head += packed(name)[1] + struct.pack("<I", kind) + content
    for name, shape in shapes.items():
        head += packed(f"{name}.weight")[1]
        head += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, len(weights))
        weights += np.random.default_rng(0).normal(0, 0.1, shape).astype("<f4").tobytes()
    path.write_bytes(head + bytes(-len(head) % 32) + weights)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    def is_ready():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    write_tiny_llama((folder := tmp_path_factory.mktemp("llama")) / "tiny.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        *(PROGRAM, "--model", folder / "tiny.gguf", "--host", "127.0.0.1", "--port", str(port)),
        *("--offline", "--threads", "1", "--parallel", "1", "--api-key", KEY),
        *("--chat-template", "chatml", "--grammar", f'root ::= "{REPLY}"'),
    ]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            wait_until(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def say(store, url, key, **session):
    engine = (app := fake_app(store)).state.service.engine
    engine.writer = RemoteWriter(url, "tiny", key, 30, engine.writer)
    client = local_client(app)
    session_id = client.post("/v1/sessions", json=session).json()["id"]
    turn = client.post(f"/v1/sessions/{session_id}/turns", json={"text": "I'm tired."}).json()
    return turn["reply"], turn["writer"]


def test_its_stream_becomes_the_reply(store, url):
    assert say(store, url, KEY, persona={"instructions": "Be brief."}) == (REPLY, "tiny")


def test_when_it_refuses_the_key_the_reply_is_local(store, url):
    assert say(store, url, "another") == (" ".join(CLAUSES), "small")
