"""Two ways to play speech to a server: through a simulated Pepper, or straight over the stream."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np
from websockets.sync.client import connect

from audio_affect.sound import RATE, to_pcm
from model_kit.errors import SetupError
from robot_bridge.bridge import ECHO_SECONDS
from robot_bridge.simulator.pepper import SimulatedPepper
from robot_bridge.simulator.processes import Child

_PATIENCE_SECONDS = 60
_FRAME = RATE // 50


@dataclass(frozen=True)
class Outcome:
    turn: dict[str, Any]
    seconds_to_first_word: float  # from the person's last sound
    animations: list[str] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)


Stage = Callable[[np.ndarray, str], Outcome]  # plays speech, given with its words if known


def start_bridge(robot: str, server: str, *flags: str) -> Child:
    bridge = Child("bridge", ["-m", "robot_bridge", "--robot", robot, "--server", server, *flags])
    bridge.wait_for_line("Bridge is listening", _PATIENCE_SECONDS)
    return bridge


@contextmanager
def robot_stage(server: httpx.Client) -> Iterator[Stage]:
    session_id = server.post("/v1/sessions").raise_for_status().json()["id"]

    def turns() -> list[dict[str, Any]]:
        return list(server.get(f"/v1/sessions/{session_id}").json()["turns"])

    def play(samples: np.ndarray, words: str) -> Outcome:
        turns_before, entries_before = len(turns()), len(pepper.journal())
        spoken_before, says_before = len(pepper.journal("last_sound")), len(pepper.journal("say"))
        pepper.hear(samples, words)
        last_sound = pepper.wait_for("last_sound", spoken_before)
        first_word = pepper.wait_for("say", says_before, _PATIENCE_SECONDS)

        def reply_is_spoken() -> bool:
            says = pepper.journal("say")
            said = " ".join(say["words"] for say in says[says_before:])
            replies = " ".join(turn["reply"] for turn in turns()[turns_before:])
            return said == replies and len(pepper.journal("said")) == len(says)

        _wait_until(reply_is_spoken, "The robot did not finish its reply.")
        time.sleep(ECHO_SECONDS + 0.3)  # as a person would, before speaking again
        entries = pepper.journal()[entries_before:]
        violations = [entry["detail"] for entry in entries if entry["kind"] == "violation"]
        new_turns = turns()[turns_before:]
        if len(new_turns) > 1:
            violations.append(f"one utterance became {len(new_turns)} turns")
        animations = [entry["path"] for entry in entries if entry["kind"] == "animation"]
        return Outcome(
            new_turns[0], first_word["time"] - last_sound["time"], animations, violations
        )

    with ExitStack() as stack:
        pepper = stack.enter_context(closing(SimulatedPepper()))
        bridge = start_bridge(pepper.url, str(server.base_url), "--session", session_id)
        stack.enter_context(closing(bridge))
        yield play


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


def _wait_until(condition: Callable[[], bool], complaint: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise SetupError(complaint)
        time.sleep(0.2)
