"""A handle on the simulator's process, for programs that must not import qi themselves."""

import base64
import json
from importlib.util import find_spec
from typing import Any

import numpy as np

from audio_affect.sound import to_pcm
from model_kit.errors import SetupError
from robot_bridge.simulator.journal import PREFIX
from robot_bridge.simulator.processes import Child

Entry = dict[str, Any]


def qi_is_installed() -> bool:
    return find_spec("qi") is not None


class SimulatedPepper:
    def __init__(self, port: int = 0) -> None:
        arguments = ["-m", "robot_bridge.simulator", str(port)]
        self._child = Child("simulated Pepper", arguments, {"QI_LOG_LEVEL": "fatal"})
        first = json.loads(self._child.wait_for_line(PREFIX, 60))
        if first["kind"] == "failed":
            raise SetupError(first["detail"])
        self.url: str = first["url"]

    def journal(self, kind: str | None = None) -> list[Entry]:
        lines = [line for line in self._child.lines if line.startswith(PREFIX)]
        entries = (json.loads(line.removeprefix(PREFIX)) for line in lines)
        return [entry for entry in entries if kind in (None, entry["kind"])]

    def wait_for(self, kind: str | None, number: int, seconds: float | None = 90) -> Entry:
        """The entry of that kind with that place among them, counting from 0."""
        return self._child.wait_for(
            lambda: next(iter(self.journal(kind)[number:]), None), f"record `{kind}`", seconds
        )

    def hear(self, samples: np.ndarray, words: str = "") -> None:
        """Start playing a person's speech. `words` are for the robot's own recogniser."""
        pcm = base64.b64encode(to_pcm(samples)).decode()
        self._child.send(json.dumps({"kind": "speak", "pcm": pcm, "words": words}))

    def touch_head(self) -> None:
        self._child.send(json.dumps({"kind": "touch"}))

    def close(self) -> None:
        self._child.close()
