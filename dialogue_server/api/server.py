"""Running the app: the port first, then the models while /health says 503."""

import gc
import io
import logging
import socket
import ssl
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from audio_affect.features import compile_librosa
from audio_affect.sound import decode
from audio_affect.synthesis import Synthesiser
from dialogue_server.api import READY
from dialogue_server.api.app import create_app, start_serving
from dialogue_server.api.logs import configure_log
from dialogue_server.api.middleware.connections import ImpatientProtocol
from dialogue_server.api.service import Service
from dialogue_server.api.shutdown import DrainingServer
from dialogue_server.api.stream import MAX_FRAME_BYTES
from dialogue_server.conversation.pipeline.appraise import appraise
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.models import load_engine
from dialogue_server.safety.wording import hasher
from dialogue_server.settings import Settings
from dialogue_server.store.database import StorageError
from dialogue_server.store.files import sole_server
from model_kit.errors import SetupError
from model_kit.heap import give_back_freed_memory, share_heap_between_threads
from model_kit.huge_pages import gather_into_huge_pages

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 3600
_UNREAD_MS = 60_000
_NO_KEYS = """\
Other computers need a key, and there is none yet. With this server's --home or --database, run:
    empathos keys create my-robot
    empathos keys create my-name --role operator"""


def load_service(settings: Settings) -> Service:
    share_heap_between_threads()
    # First, so that a misspelt voice is not found out only after the other models have loaded.
    synthesiser = Synthesiser(settings.voice, settings.threads)
    # librosa compiles on first use, for many seconds, and the first person should not wait for it.
    engine = load_engine(settings, meanwhile=lambda: (compile_librosa(), hasher()))
    words, fix = engine.words, "Set --region, or --helpline, if that is wrong here"
    say = log.info if words.region else log.warning
    say("People in danger will be told to call %s, or %s. %s", words.helpline, words.emergency, fix)
    log.info("Warming up")
    with ThreadPoolExecutor(1) as beside:
        beside.submit(gather_into_huge_pages)
        appraise(engine, Utterance(samples=decode(io.BytesIO(synthesiser.wav("Good morning.")))))
    give_back_freed_memory()  # converting the models, on a first start, frees 600 MB
    gc.freeze()  # or a collection walks every library's objects, for 0.2 s of someone's turn
    return Service(engine, synthesiser)


def server_for(app: FastAPI, settings: Settings) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=ImpatientProtocol,
        ws_max_size=MAX_FRAME_BYTES,
        ws_per_message_deflate=False,  # one small packet could hold many full frames
        proxy_headers=False,
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=settings.shutdown_seconds,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    try:
        if settings.tls_key and not settings.tls_cert:
            raise ssl.SSLError("there is no certificate")
        config.load()
    except OSError as error:
        cause = error.strerror or error.args[0]
        raise SetupError(
            f"Cannot use --tls-cert and --tls-key ({cause}): give PEM files."
        ) from error
    return DrainingServer(config)


def serve(settings: Settings) -> None:
    with sole_server(settings):
        _serve(settings)


def _serve(settings: Settings) -> None:
    configure_log(settings)
    app = create_app(settings)
    server, listener = server_for(app, settings), _bind(settings.host, settings.port)
    bound, port = listener.getsockname()[:2]
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"{'https' if settings.tls_cert else 'http'}://{host}:{port}"
    needs_keys = not (settings.keyless_loopback and ip_address(bound).is_loopback)
    failures: list[Exception] = []

    def load() -> None:
        try:
            start_serving(app, service := load_service(settings))
            if needs_keys and not service.store.keys.any_valid():
                print(_NO_KEYS)
            print(READY + address, flush=True)
        except Exception as error:
            failures.append(error)
            server.should_exit = True
        else:
            _enforce_retention(app.state.service)

    log.info("Loading the models")
    threading.Thread(target=load, daemon=True).start()
    server.run([listener])
    if failures:
        raise failures[0]


def _enforce_retention(service: Service) -> None:
    while True:
        try:
            if expired := service.store.erase.expired():
                service.forget(expired)
                log.info("Deleted %d conversations at the end of their retention", len(expired))
        except StorageError as error:
            log.warning("Expired conversations could not be deleted. %s", error)
        time.sleep(_SWEEP_SECONDS)


def _bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SetupError(
            f"Cannot listen on {host}:{port} ({cause}): choose another with --port or --host."
        ) from error
    # asyncio leaves Nagle's delay on for a socket that it did not make; connections inherit this.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":  # or a client that never reads its answer is waited on for ever
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_MS)
    return listener
