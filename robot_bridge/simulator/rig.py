"""A simulated Pepper and a bridge, joined to a server by a network that can fail."""

import json
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from model_kit.errors import SetupError
from robot_bridge.profile import COMPILED
from robot_bridge.simulator.pepper import SimulatedPepper
from robot_bridge.simulator.processes import Child
from robot_bridge.simulator.relay import Relay
from robot_bridge.simulator.scenario import Scenario

PATIENCE_SECONDS = 60
LISTENING = "Bridge is listening, in session "


@dataclass(frozen=True)
class Venue:
    """Where scenarios are played."""

    server: httpx.Client
    restart_server: Callable[[], None] | None = None
    bridge_command: Sequence[str] = (sys.executable, "-m", "robot_bridge")
    bridge_environment: Mapping[str, str] = field(default_factory=dict)


class Rig:
    def __init__(self, venue: Venue, scenario: Scenario) -> None:
        self._venue, self._flags = venue, scenario.flags
        self.log: list[str] = []
        self.bridge: Child | None = None
        with ExitStack() as stack:
            self._profile = Path(stack.enter_context(TemporaryDirectory()), f"profile{COMPILED}")
            self._profile.write_text(json.dumps(scenario.compiled_profile()))
            self.pepper = stack.enter_context(closing(SimulatedPepper(traits=scenario.robot)))
            url = venue.server.base_url
            self._network = stack.enter_context(closing(Relay((url.host, url.port or 80))))
            self._stack = stack.pop_all()

    @property
    def sessions(self) -> list[str]:
        return list(dict.fromkeys(self._openings()))

    def turns(self) -> list[dict[str, Any]]:
        """Those that were answered, in all the conversations so far."""
        answers = [self._venue.server.get(f"/v1/sessions/{name}") for name in self.sessions]
        stored = [turn for answer in answers for turn in answer.raise_for_status().json()["turns"]]
        return [turn for turn in stored if turn["reply"]]

    def launch_bridge(self) -> Child:
        program, *arguments = self._venue.bridge_command
        arguments += ["--robot", self.pepper.url, "--profile", str(self._profile), *self._flags]
        arguments += ["--server", f"http://127.0.0.1:{self._network.port}"]
        arguments += ["--session", self._openings()[-1]] if self.sessions else []
        key = self._venue.server.headers.get("authorization", "").removeprefix("Bearer ")
        environment = {"EMPATHOS_KEY": key, **self._venue.bridge_environment}
        try:
            self.bridge = Child("bridge", arguments, environment, program, self.log.append, True)
        except OSError as error:
            raise SetupError(f"Cannot run {program}: {error.strerror}.") from error
        return self.bridge

    def start_bridge(self) -> None:
        bridge = self.launch_bridge()
        try:
            bridge.wait_for_line(LISTENING, PATIENCE_SECONDS)
        except SetupError as error:
            raise SetupError(f"The bridge did not start: {' '.join(bridge.lines[-1:])}") from error
        time.sleep(0.5)  # for the server to hear the room first

    def stop_bridge(self) -> list[str]:
        """With Ctrl-C. Returns what it did wrong."""
        assert self.bridge
        self.bridge.process.send_signal(signal.SIGINT)
        status = self.bridge.wait_for_exit(PATIENCE_SECONDS)
        self.bridge.close()
        wrong = [f"the bridge exited with {status}: {self.log[-1]}"] if status else []
        return wrong + self.pepper.left_behind()

    def suffer(self, fault: str, seconds: float) -> list[str]:
        """Returns what the bridge did wrong as it stopped, if that is the fault."""
        self.pepper.suffer(fault, seconds)
        wrong = []
        if fault.startswith("server_link"):
            (self._network.drop if fault.endswith("drops") else self._network.freeze)(seconds)
        elif fault == "server_restarts":
            if not self._venue.restart_server:
                raise SetupError("This server cannot be restarted: let the harness start its own.")
            self._venue.restart_server()
        elif fault.startswith("bridge") and self.bridge:
            if fault == "bridge_stops":
                wrong = self.stop_bridge()
            self.bridge.process.kill()
            self.bridge.close()
            time.sleep(seconds)
            self.start_bridge()
        return wrong

    def type(self, text: str) -> None:
        assert self.bridge
        with suppress(OSError):  # a bridge that has died is reported by its silence
            self.bridge.send(text)

    def _openings(self) -> list[str]:
        return [line.removeprefix(LISTENING) for line in self.log if line.startswith(LISTENING)]

    def close(self) -> None:
        with self._stack:
            if self.bridge:
                self.bridge.close()
