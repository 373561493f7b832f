"""The services put together, and what can happen to the robot. Each method is a command."""

import base64
import errno
import shutil
import ssl
import subprocess
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import qi

from robot_bridge.simulator import acting, hearing, living, speaking
from robot_bridge.simulator.journal import record, violation
from robot_bridge.simulator.memory import Memory
from robot_bridge.simulator.relay import Relay, audio_as_binary
from robot_bridge.simulator.room import Room, sounding
from robot_bridge.simulator.state import State
from robot_bridge.simulator.traits import Traits

_HEAD_SENSORS = ("FrontTactilTouched", "MiddleTactilTouched", "RearTactilTouched")
_SLEEP_SECONDS = 3  # of a hand on its head, while Autonomous Life is on
_FOR_EVER = 1e6
BUILT_IN_ANSWER = "Sorry, I did not understand."


class Naoqi:
    def __init__(self, port: int, traits: Traits) -> None:
        self._session, self._state = qi.Session(), State(traits)
        self._session.listenStandalone("tcp://127.0.0.1:0")
        self._room = Room(traits.fans, traits.echo, traits.echo_tail)
        buffer_sizes: set[int] = set()
        self._people: list[int] = []
        self._hand: threading.Timer | None = None
        self._unstarted = {n: s for n, s in self._services(buffer_sizes).items() if traits.has(n)}
        self._start([name for name in self._unstarted if name not in traits.late])
        unrelayed_url = str(self._session.endpoints()[0])
        target = "127.0.0.1", int(unrelayed_url.rpartition(":")[2])
        tls = _self_signed() if traits.tls else None
        try:
            self._relay = Relay(target, port, audio_as_binary(buffer_sizes), tls)
        except OSError as error:
            busy = f"Port {port} is busy: choose another with --robot-port."
            raise OSError(error.errno, busy) from error
        if "connection_hangs" in traits.faults:
            self._relay.freeze(_FOR_EVER)
        url = f"{'tcps' if tls else 'tcp'}://127.0.0.1:{self._relay.port}"
        record("ready", url=url, unrelayed_url=unrelayed_url, state=self._state.snapshot())

    def hear(self, pcm: str, words: str) -> None:
        samples, now = _decoded(pcm), time.monotonic()
        self._room.play(samples, now)
        first, last = sounding(samples)
        record("person", time=now + first, words=words, seconds=last - first)
        threading.Timer(last, self._finish_hearing, [words, now + last]).start()

    def lend_voice(self, task: int, pcm: str) -> None:
        self._voice.lend_voice(task, _decoded(pcm))

    def touch(self, seconds: float) -> None:
        """One pat presses and releases several sensors."""
        record("touch")
        self._press(1.0)
        threading.Timer(seconds, self.lift_hand).start()
        if seconds > _SLEEP_SECONDS and self._life.getState() != "disabled":
            self._hand = threading.Timer(_SLEEP_SECONDS, self._motion.rest)
            self._hand.start()

    def lift_hand(self) -> None:
        if self._hand:
            self._hand.cancel()
        self._press(0.0)

    def see(self, person: int, arrives: bool) -> None:
        record("arrives" if arrives else "leaves", person=person)
        self._people = [other for other in self._people if other != person] + arrives * [person]
        self._memory.insertData("PeoplePerception/PeopleList", self._people)
        settings, watched = self._state.settings, self._state.subscribers("ALPeoplePerception")
        if arrives and watched and settings["BasicAwareness"] and settings["tracking"] != "Head":
            violation("following a person would turn the wheels")
        if watched or settings["life"] != "disabled":
            event = "JustArrived" if arrives else "JustLeft"
            self._memory.raiseEvent(f"PeoplePerception/{event}", person)

    def set_fans(self, level: float) -> None:
        self._room.fans = level

    def suffer(self, fault: str, seconds: float) -> None:
        record("fault", fault=fault, seconds=seconds)
        if fault.startswith("audio"):
            self._audio.suffer(fault)
        elif fault.startswith("robot_link"):
            (self._relay.drop if fault.endswith("drops") else self._relay.freeze)(seconds)
        elif fault == "boot_finishes":
            self._start(list(self._unstarted))
        elif fault == "life_changes":
            self._pass_through("interactive", seconds)
        elif fault == "safeguard":
            self._pass_through("safeguard", seconds)
        elif fault == "pushed":
            self._state.pushed_at = time.monotonic()
            self._memory.raiseEvent("ALMotion/RobotPushed", self._state.pushed_at)
            self._pass_through("safeguard", acting.REBALANCING_SECONDS)

    def inspect(self) -> None:
        record("state", state=self._state.snapshot())

    def _start(self, names: list[str]) -> None:
        for name in names:
            self._session.registerService(name, self._unstarted.pop(name))

    def _pass_through(self, state: str, seconds: float) -> None:
        before = self._life.getState()
        if (before, state) != ("disabled", "safeguard"):
            self._life.enter(state)
            threading.Timer(seconds, self._life.enter, [before]).start()

    def _services(self, buffer_sizes: set[int]) -> dict[str, object]:
        state, room = self._state, self._room
        self._memory = memory = Memory(state, self._find_client)
        self._audio = hearing.AudioDevice(state, room, self._find_client, buffer_sizes)
        self._recogniser = hearing.SpeechRecognition(state, memory)
        self._voice = speaking.TextToSpeech(state, room, memory, self._recogniser.overhear)
        self._life = living.AutonomousLife(state, memory)
        player, self._motion = acting.AnimationPlayer(state), acting.Motion(state)
        return {
            "ALAnimatedSpeech": speaking.AnimatedSpeech(self._voice, player, memory),
            "ALAnimationPlayer": player,
            "ALAudioDevice": self._audio,
            "ALAutonomousLife": self._life,
            "ALBasicAwareness": living.BasicAwareness(state),
            "ALBehaviorManager": acting.BehaviorManager(state),
            "ALLeds": acting.Leds(state),
            "ALMemory": memory,
            "ALMotion": self._motion,
            "ALPeoplePerception": living.PeoplePerception(state),
            "ALRobotPosture": acting.RobotPosture(state, self._motion),
            "ALSpeechRecognition": self._recogniser,
            "ALSystem": living.System(state),
            "ALTabletService": living.Tablet(state),
            "ALTextToSpeech": self._voice,
        }

    def _find_client(self, name: str) -> Any:
        if "no_connect_back" in self._state.traits.faults:
            raise RuntimeError(f"Can't find service: {name}")
        return self._session.service(name, _async=True).value(5000)

    def _finish_hearing(self, words: str, moment: float) -> None:
        record("last_sound", time=moment)
        self._recogniser.overhear(words)
        if "built_in_dialogue" in self._state.traits.faults and self._life.getState() != "disabled":
            time.sleep(0.1)
            self._voice.say(BUILT_IN_ANSWER)

    def _press(self, value: float) -> None:
        for sensor in _HEAD_SENSORS:
            self._memory.raiseEvent(sensor, value)


def _decoded(pcm: str) -> np.ndarray:
    return np.asarray(np.frombuffer(base64.b64decode(pcm), "<i2") / 32768)


def _self_signed() -> ssl.SSLContext:
    if not shutil.which("openssl"):
        raise OSError(errno.ENOENT, "A robot with `tls` needs the openssl program: install it.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with TemporaryDirectory() as folder:
        key, certificate = Path(folder, "key.pem"), Path(folder, "certificate.pem")
        request = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=robot"]
        subprocess.run(
            [*request, "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        context.load_cert_chain(certificate, key)
    return context
