"""Kill the server at random moments, and look for acknowledged turns that are lost or doubled.

`python -m benchmarks.kills [KILLS] [POSTGRESQL_URL]`. Each server is forked from this process,
which has loaded the models once, and opens the database afresh as after any crash.
"""

import itertools
import json
import os
import random
import signal
import socket
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import uvicorn
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from dialogue_server.api.app import create_app
from dialogue_server.api.service import Service
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.records import Turn
from dialogue_server.models import load_engine
from dialogue_server.settings import Settings
from dialogue_server.store.store import Store


class _Client:
    def __init__(self, session_id: str) -> None:
        self.session_id, self.acknowledged = session_id, list[dict[str, Any]]()
        self._numbers = itertools.count(1)

    def post(self, port: int) -> None:
        """After a kill it sends the same turn again, as a careful client would."""
        url = f"http://127.0.0.1:{port}/v1/sessions/{self.session_id}/turns"
        with suppress(httpx.TransportError), httpx.Client(timeout=60, trust_env=False) as http:
            while True:
                index = len(self.acknowledged) + 1
                body = {"text": f"I found {index} shells."}
                answer = http.post(url, params={"index": index}, json=body)
                self.acknowledged.append(answer.raise_for_status().json())

    def stream(self, port: int) -> None:
        url = f"ws://127.0.0.1:{port}/v1/sessions/{self.session_id}/stream?resume=true"
        with suppress(OSError, WebSocketException), connect(url, proxy=None) as stream:
            for number in self._numbers:
                stream.send(json.dumps({"type": "text", "text": f"I lost {number} marbles."}))
                while (event := json.loads(stream.recv(60)))["type"] != "turn":
                    assert event["type"] != "error", event
                self.acknowledged.append(event["turn"])

    def audit(self, store: Store) -> Counter[str]:
        stored = store.load(self.session_id).turns
        return Counter(
            acknowledged=len(self.acknowledged),
            lost=sum(Turn.model_validate(turn) not in stored for turn in self.acknowledged),
            doubled=len(stored) - len({turn.heard for turn in stored}),
            gaps=sum(turn.index != position for position, turn in enumerate(stored, 1)),
        )


def survive(engine: Engine, kills: int, longest_life: float) -> dict[str, int]:
    """`engine.settings` say where the records are. Call it from a process with one thread."""
    rng = random.Random(0)
    with closing(Store.open(engine.settings)) as store:
        poster, streamer = (_Client(store.create("Pepper", None).id) for _ in range(2))
    for _ in range(kills):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
            if not (server := os.fork()):
                _serve(engine, listener)
        talks = [threading.Thread(target=f, args=[port]) for f in (poster.post, streamer.stream)]
        try:
            httpx.get(f"http://127.0.0.1:{port}/health", timeout=60, trust_env=False)
            before = len(poster.acknowledged) + len(streamer.acknowledged)
            for talk in talks:
                talk.start()
            # The clock starts at an answer, so that a slow machine still kills in mid-traffic.
            while len(poster.acknowledged) + len(streamer.acknowledged) == before:
                assert all(talk.is_alive() for talk in talks), "a client was refused"
                time.sleep(0.002)
            time.sleep(rng.uniform(0, longest_life))
            assert all(talk.is_alive() for talk in talks), "a client was refused"
        finally:
            os.kill(server, signal.SIGKILL)
            os.waitpid(server, 0)
        for talk in talks:
            talk.join()
    with closing(Store.open(engine.settings)) as store:
        by_post, by_stream = poster.audit(store), streamer.audit(store)
    return {"kills": kills} | {name: by_post[name] + by_stream[name] for name in by_post}


def _serve(engine: Engine, listener: socket.socket) -> None:
    try:
        service = Service(replace(engine, records=Store.open(engine.settings)), None)  # type: ignore[arg-type]
        config = uvicorn.Config(create_app(engine.settings, service), log_level="error")
        uvicorn.Server(config).run([listener])
    finally:
        os._exit(1)


def main(kills: str = "100", database: str = "") -> None:
    with TemporaryDirectory() as home:
        # One thread, since a pool of them would not come through the fork.
        settings = Settings(home=Path(home), database=database, device="cpu", threads=1)
        engine = load_engine(settings)
        assert isinstance(engine.records, Store)
        engine.records.close()
        print(survive(engine, int(kills), longest_life=1.0))


if __name__ == "__main__":
    main(*sys.argv[1:])
