"""Time from a person's last sound to the first clause, taken at a client talking at real pace."""

import io
import json
import statistics
import time

import httpx
import numpy as np
from websockets.sync.client import ClientConnection, connect

from audio_affect.sound import RATE, decode, to_pcm
from benchmarks.typed_turn import TURNS
from dialogue_server.settings import Settings
from empathos.local_server import local_server

_PIECE = RATE // 50
_PAUSE_SECONDS = 1.0
_AUDIBLE = 0.02  # of the loudest sample


def spoken(server: httpx.Client, text: str) -> np.ndarray:
    """In the server's own voice, up to its last sound."""
    samples = decode(io.BytesIO(server.post("/v1/speech", json={"text": text}).content), 60)
    loudness = np.abs(samples)
    return np.pad(
        samples[: np.flatnonzero(loudness > _AUDIBLE * loudness.max())[-1]], (RATE // 5, 0)
    )


def play(stream: ClientConnection, samples: np.ndarray, piece: int) -> None:
    began = time.perf_counter()
    for start in range(0, len(samples), piece):
        end = min(start + piece, len(samples))
        time.sleep(max(began + end / RATE - time.perf_counter(), 0))
        stream.send(to_pcm(samples[start:end]))


def converse(
    server: httpx.Client, turns: list[np.ndarray], silence: np.ndarray, piece: int
) -> list[tuple[float, str]]:
    """Each turn's wait and first clause, with the closing `silence` sent a `piece` at a time."""
    session_id = server.post("/v1/sessions").json()["id"]
    url = server.base_url.copy_with(scheme="ws", path=f"/v1/sessions/{session_id}/stream")
    found = []
    with connect(str(url), proxy=None) as stream:
        for samples in turns:
            time.sleep(_PAUSE_SECONDS)
            play(stream, samples, _PIECE)
            last_sound = time.perf_counter()
            play(stream, silence, piece)
            while (event := json.loads(stream.recv(60)))["type"] != "turn":
                if event["type"] == "say" and event["clause"] == 0:
                    found.append((time.perf_counter() - last_sound, event["text"]))
    return found


def main() -> None:
    settings = Settings()
    silence = np.zeros(RATE * settings.silence_ms // 1000 + 2 * _PIECE, np.float32)
    with local_server(settings) as server:
        turns = [spoken(server, text) for text in TURNS] * 2
        # Silence that arrives all at once leaves no time to begin in.
        runs = {
            "With a head start": converse(server, turns, silence, _PIECE),
            "Without": converse(server, turns, silence, len(silence)),
        }
    for name, run in runs.items():
        waits = [wait for wait, _ in run]
        print(
            f"{name}, {len(waits)} spoken turns: median {statistics.median(waits):.2f} s, "
            f"95th percentile {statistics.quantiles(waits, n=20, method='inclusive')[-1]:.2f} s"
        )
    same = sum(one[1] == other[1] for one, other in zip(*runs.values(), strict=True))
    print(f"{same} first clauses are the same both ways")


if __name__ == "__main__":
    main()
