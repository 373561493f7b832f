"""A handle on the simulator's process, for programs that must not import qi themselves."""

import base64
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from audio_affect.sound import decode, to_pcm
from audio_affect.synthesis import Synthesiser
from model_kit.errors import SetupError
from robot_bridge.simulator.journal import PREFIX
from robot_bridge.simulator.processes import Child
from robot_bridge.simulator.traits import Traits

Entry = dict[str, Any]

_ROBOT_PITCH = 1.2  # sets it apart from the simulated person, who has the same synthesiser
_synthesiser, _synthesising = cache(Synthesiser), threading.Lock()


def qi_is_installed() -> bool:
    return find_spec("qi") is not None


@lru_cache(maxsize=64)
def synthesised(words: str, rate: float = 1, pitch: float = 1) -> np.ndarray:
    with _synthesising:
        samples = decode(io.BytesIO(_synthesiser().wav(words, rate / pitch)))
    if pitch == 1 or not len(samples):
        return samples
    positions = np.arange(0, len(samples), pitch)
    return np.asarray(np.interp(positions, np.arange(len(samples)), samples))


def robot_voice(words: str, tags: dict[str, Any]) -> np.ndarray:
    return synthesised(
        words, tags.get("rspd", 100) / 100, _ROBOT_PITCH * tags.get("vct", 100) / 100
    )


class SimulatedPepper:
    def __init__(self, port: int = 0, traits: Traits | None = None) -> None:
        self._traits = traits = traits or Traits()
        self._entries: list[Entry] = []
        self._voices = ThreadPoolExecutor(1)
        if traits.echo:
            synthesised("Hello.")  # or the robot's first words would wait for the model to load
        arguments = ["-m", "robot_bridge.simulator", str(port), traits.model_dump_json()]
        environment = {"QI_LOG_LEVEL": "fatal", "OPENBLAS_NUM_THREADS": "1"}
        self._child = Child("simulated Pepper", arguments, environment, on_line=self._take)
        first = self.wait_for(None, 0)
        if first["kind"] == "failed":
            self.close()
            raise SetupError(first["detail"])
        self.url: str = first["url"]

    def journal(self, kind: str | None = None) -> list[Entry]:
        return [entry for entry in self._entries if kind in (None, entry["kind"])]

    def wait_for(self, kind: str | None, number: int, seconds: float | None = 90) -> Entry:
        """The entry of that kind with that place among them, counting from 0."""
        return self._child.wait_for(
            lambda: next(iter(self.journal(kind)[number:]), None), f"record `{kind}`", seconds
        )

    def hear(self, samples: np.ndarray, words: str = "") -> None:
        """Start playing a person's speech. `words` are for the robot's own recogniser."""
        self._command("hear", pcm=_encoded(samples), words=words)

    def touch_head(self, seconds: float = 0.3) -> None:
        self._command("touch", seconds=seconds)

    def lift_hand(self) -> None:
        self._command("lift_hand")

    def see(self, person: int, arrives: bool) -> None:
        self._command("see", person=person, arrives=arrives)

    def set_fans(self, level: float) -> None:
        self._command("set_fans", level=level)

    def suffer(self, fault: str, seconds: float = 0) -> None:
        """A fault that is not the robot's only goes into its journal."""
        self._command("suffer", fault=fault, seconds=seconds)

    def state(self) -> dict[str, Any]:
        """Its settings and subscriptions."""
        number = len(self.journal("state"))
        self._command("inspect")
        return dict(self.wait_for("state", number)["state"])

    def left_behind(self) -> list[str]:
        """How it differs from the robot that it was at the start."""
        found, now = self._entries[0]["state"], self.state()
        return [
            f"{name} was left as {now[name]}, but found as {found[name]}"
            for name in found
            if now[name] != found[name]
        ]

    def close(self) -> None:
        self._child.close()
        self._voices.shutdown(cancel_futures=True)

    def _take(self, line: str) -> None:
        if line.startswith(PREFIX):
            self._entries.append(entry := json.loads(line.removeprefix(PREFIX)))
            if entry["kind"] == "say" and self._traits.echo:
                with suppress(RuntimeError):  # it is closing
                    self._voices.submit(self._lend_voice, entry)

    def _lend_voice(self, say: Entry) -> None:
        pcm = _encoded(robot_voice(say["words"], say["tags"]))
        self._command("lend_voice", task=say["task"], pcm=pcm)

    def _command(self, kind: str, **details: object) -> None:
        self._child.send(json.dumps({"kind": kind, **details}))


def _encoded(samples: np.ndarray) -> str:
    return base64.b64encode(to_pcm(samples)).decode()
