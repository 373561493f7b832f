"""Preparing and starting the peers, on the same models, prompt, token cap and threads."""

import hashlib
import json
import logging
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from dialogue_server.agent.devices import has_torch
from dialogue_server.models import with_writer_chosen
from dialogue_server.settings import Settings
from dialogue_server.writers.default.base import BASE_MODEL, BaseModel
from model_kit.errors import SetupError
from model_kit.hub import model_file
from robot_bridge.simulator.processes import Child

log = logging.getLogger(__name__)

WHISPER, SMALL_CHAT = "openai/whisper-base.en", "HuggingFaceTB/SmolLM2-360M-Instruct"
PROMPT = "You are Pepper, a kind robot. Answer with empathy, in one or two short sentences."
MAX_TOKENS = 48  # as for our own replies

_HERE = Path(__file__).parent
_READY = "Listening at "
_START_SECONDS = 180
_FILES = ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"]
# While it runs, a peer reaches nothing but loopback.
_OFFLINE = {"HF_HUB_OFFLINE": "1", "NO_PROXY": "*", "no_proxy": "*"}


def threads_of(settings: Settings) -> int:
    return settings.threads or psutil.cpu_count(logical=False) or 1


def chat_model(settings: Settings) -> str:
    """That of our own writer."""
    return BASE_MODEL if with_writer_chosen(settings).writer == "default" else SMALL_CHAT


@contextmanager
def plain(settings: Settings) -> Iterator[str]:
    """Yields the stream's URL."""
    if chat_model(settings) != SMALL_CHAT:
        raise SetupError(
            "The plain pipeline would need over 12 GB for the default writer's model: add "
            "--writer small, or choose others with --system."
        )
    _need_torch("The plain pipeline")
    models = {"whisper": _whisper(), "chat": _chat(SMALL_CHAT)}
    with _bot("plain pipeline", sys.executable, "plain.py", settings, models) as bot:
        yield bot.wait_for_line(_READY, _START_SECONDS)


@contextmanager
def pipecat(settings: Settings, python: Path | None, llama_server: str) -> Iterator[str]:
    """Yields the stream's URL."""
    program = _llama_program(llama_server)
    python = python or _environment(settings.cache)
    models = _converted(settings.cache, python, chat_model(settings))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [
        *("--model", str(models / "chat.gguf"), "--host", "127.0.0.1", "--port", str(port)),
        *("--threads", str(threads_of(settings)), "--parallel", "1", "--ctx-size", "2048"),
        *("--flash-attn", "on", "--device", "none", "--offline", "--log-verbosity", "1"),
    ]
    addresses = {"whisper": models / "whisper", "chat": f"http://127.0.0.1:{port}/v1"}
    with (
        closing(Child("llama-server", arguments, python=program)) as llama,
        _bot("Pipecat bot", str(python), "pipecat_bot.py", settings, addresses) as bot,
    ):
        url = bot.wait_for_line(_READY, _START_SECONDS)
        _wait_for_health(llama, port)
        yield url


def llama_build(llama_server: str) -> str:
    """Its version and compiler, for the record."""
    command = [_llama_program(llama_server), "--version"]
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True).strip()


def _bot(
    name: str, python: str, script: str, settings: Settings, models: dict[str, Any]
) -> closing[Child]:
    prompt = PROMPT if chat_model(settings) == SMALL_CHAT else f"{PROMPT} /no_think"
    shared = {"prompt": prompt, "max_tokens": MAX_TOKENS, "threads": threads_of(settings)}
    setup = json.dumps(shared | models | {"ready": _READY}, default=str)
    return closing(Child(name, ["-I", str(_HERE / script), setup], _OFFLINE, python))


def _whisper() -> Path:
    return _folder(WHISPER, "preprocessor_config.json", "model.safetensors")


def _chat(model: str) -> Path:
    if model == SMALL_CHAT:
        return _folder(model, "model.safetensors")
    return _folder(model, "chat_template.jinja", *{*BaseModel.named(model).shards.values()})


def _folder(model: str, *more: str) -> Path:
    return [model_file(model, name) for name in (*_FILES, *more)][-1].parent


def _need_torch(what: str) -> None:
    if not has_torch():
        raise SetupError(
            f'{what} needs torch: pip install ".[torch]", or choose others with --system.'
        )


def _llama_program(name: str) -> str:
    if not (program := shutil.which(name)):
        raise SetupError(
            f"Pipecat needs llama.cpp's server, and {name} is not a program: build it for this CPU "
            "(docs/speed.md) and set --llama-server, or choose others with --system."
        )
    return program


def _wait_for_health(llama: Child, port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while llama.process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                return
        time.sleep(0.1)
    raise SetupError("llama-server did not start: set --llama-server to a recent build.")


def _environment(cache: Path) -> Path:
    requirements = _HERE / "requirements.txt"
    python = Path("Scripts/python.exe" if os.name == "nt" else "bin/python")

    def install(folder: Path) -> None:
        log.info("Installing Pipecat into %s (first run only)", folder)
        fix = f"Cannot install Pipecat: install {requirements} yourself, and set --pipecat-python."
        _run([sys.executable, "-m", "venv", folder], fix)
        _run([folder / python, "-I", "-m", "pip", "install", "-q", "-r", requirements], fix)

    return _made_once(cache, "pipecat", requirements.read_text("utf-8"), install) / python


def _converted(cache: Path, python: Path, chat: str) -> Path:
    def convert(folder: Path) -> None:
        _need_torch("Converting Pipecat's models")
        log.info("Converting Pipecat's models (first run only)")
        fix = f"Cannot convert Pipecat's models: {python} needs {_HERE / 'requirements.txt'}."
        where = "import sysconfig; print(sysconfig.get_path('purelib'))"
        packages = _run([python, "-I", "-c", where], fix)
        module = "empathos.bench.peers.conversion"
        _run([sys.executable, "-m", module, packages, _whisper(), _chat(chat), folder], fix)

    return _made_once(cache, "models", WHISPER + chat, convert)


def _made_once(cache: Path, name: str, identity: str, make: Callable[[Path], None]) -> Path:
    folder = cache / "bench" / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        make(folder)
        (folder / "complete").touch()
    return folder


def _run(command: list[str | Path], fix: str) -> str:
    try:
        return subprocess.check_output(command, text=True).strip()
    except (OSError, subprocess.CalledProcessError) as error:
        raise SetupError(fix) from error
