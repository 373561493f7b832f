"""Playing speech straight over the stream, with no robot."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np
from websockets.sync.client import connect

from audio_affect.sound import RATE, to_pcm
from model_kit.errors import SetupError

_PATIENCE_SECONDS = 60
_FRAME = RATE // 50


@dataclass(frozen=True)
class Outcome:
    turn: dict[str, Any]
    seconds_to_first_word: float  # from the person's last sound
    gestures: list[str] = field(default_factory=list)


Stage = Callable[[np.ndarray, str], Outcome]  # plays speech, given with its words if known


@contextmanager
def stream_stage(server: httpx.Client) -> Iterator[Stage]:
    session_id = server.post("/v1/sessions").raise_for_status().json()["id"]
    url = server.base_url.copy_with(scheme="ws", path=f"/v1/sessions/{session_id}/stream")

    def play(samples: np.ndarray, _words: str) -> Outcome:
        start = time.monotonic()
        sounding = np.flatnonzero(np.abs(samples) >= 0.02 * np.abs(samples).max())
        last_sound, first_word = start + sounding[-1] / RATE, None
        sound = np.pad(samples, (0, _PATIENCE_SECONDS * RATE))
        for end in range(_FRAME, len(sound), _FRAME):
            try:
                while True:  # until this frame's sound has passed
                    event = json.loads(stream.recv(max(start + end / RATE - time.monotonic(), 0)))
                    if event["type"] == "say":
                        first_word = first_word or time.monotonic()
                    elif event["type"] == "turn" and first_word:
                        return Outcome(event["turn"], first_word - last_sound)
            except TimeoutError:
                stream.send(to_pcm(sound[end - _FRAME : end]))
        raise SetupError("The server did not answer: check that the audio holds speech.")

    with connect(str(url), proxy=None) as stream:
        yield play
