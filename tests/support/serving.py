"""The real HTTP server in a thread, around stand-in models."""

import threading
import time
from contextlib import contextmanager
from socket import create_server

import httpx
from fakes import fake_engine

from dialogue_server.api.app import create_app
from dialogue_server.api.server import server_for
from dialogue_server.api.service import Service


class SilentVoice:
    def pcm(self, text, *manner):
        return bytes(2000)


def fake_app(store, **settings):
    engine = fake_engine(store, **settings)
    return create_app(engine.settings, Service(engine, SilentVoice()))


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@contextmanager
def serving(app, **options):
    """Gives a client, whose `server` is uvicorn's."""
    settings = app.state.service.engine.settings
    server = server_for(app, settings)
    with create_server(("127.0.0.1", 0)) as listener:
        url = f"{'https' if settings.tls_cert else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False, **options) as client:
                client.server, client.thread = server, thread
                client.ws_url = url.replace("http", "ws")
                client.get("/health").raise_for_status()
                yield client
        finally:
            server.should_exit = True
            thread.join()
