"""ALTextToSpeech, ALLeds, ALAnimationPlayer, ALBehaviorManager and ALMotion."""

import threading
from collections.abc import Callable
from typing import Any

import qi

from robot_bridge.simulator.journal import record
from robot_bridge.simulator.room import Room
from robot_bridge.simulator.speech_markup import read_markup

_LED_GROUPS = ("FaceLeds", "LeftFaceLeds", "RightFaceLeds", "EarLeds", "ChestLeds", "AllLeds")
# From the list of Pepper's default animations in the NAOqi 2.5 documentation.
_NUMBERS = {
    "Emotions/Positive/Happy": [4],
    "Emotions/Positive/Peaceful": [1],
    "Gestures/BowShort": [1],
    "Gestures/CalmDown": [1, 5, 6],
    "Gestures/Desperate": [1, 2, 4, 5],
    "Gestures/Enthusiastic": [4, 5],
    "Gestures/Explain": [1, 2, 3, 4, 5, 6, 7, 8, 10, 11],
    "Gestures/Hey": [1, 3, 4, 6],
    "Gestures/Thinking": [1, 3, 4, 6, 8],
    "Gestures/Yes": [1, 2, 3],
}
_ANIMATIONS = [
    f"animations/Stand/{name}_{n}" for name, numbers in _NUMBERS.items() for n in numbers
]
_ANIMATION_SECONDS = 3


def _refuse(detail: str) -> RuntimeError:
    record("violation", detail=detail)
    return RuntimeError(detail)


@qi.multiThreaded()
class TextToSpeech:
    def __init__(self, room: Room, overhear: Callable[[str], None]) -> None:
        self._room, self._overhear = room, overhear
        self._mouth = threading.Lock()
        self._stopped = threading.Event()

    def say(self, text: str) -> None:
        speech, stopped = read_markup(text), self._stopped
        for violation in speech.violations:
            record("violation", detail=violation)
        with self._mouth:
            if stopped.is_set():
                return
            record("say", words=speech.words, tags=speech.tags)
            self._room.set_robot_speaking(True)
            cut = stopped.wait(speech.seconds)
            self._room.set_robot_speaking(False)
            self._overhear(speech.words)
            record("said", cut=cut)

    def stopAll(self) -> None:
        stopped, self._stopped = self._stopped, threading.Event()
        stopped.set()


@qi.multiThreaded()
class Leds:
    def fadeRGB(self, group: str, colour: int, _seconds: float) -> None:
        self._check(group)
        record("leds", group=group, colour=f"#{colour:06x}")

    def reset(self, group: str) -> None:
        self._check(group)
        record("leds", group=group, colour=None)

    def _check(self, group: str) -> None:
        if group not in _LED_GROUPS:
            raise _refuse(f"unknown LED group: {group}")


@qi.multiThreaded()
class AnimationPlayer:
    def run(self, path: str) -> Any:
        if path not in _ANIMATIONS:
            raise _refuse(f"unknown animation: {path}")
        record("animation", path=path)
        cancelled = threading.Event()
        promise = qi.Promise(lambda _promise: cancelled.set())

        def play() -> None:
            cut = cancelled.wait(_ANIMATION_SECONDS)
            record("animation_ended", cut=cut)
            promise.setCanceled() if cut else promise.setValue(None)

        threading.Thread(target=play, daemon=True).start()
        return promise.future()


class BehaviorManager:
    def getInstalledBehaviors(self) -> list[str]:
        return _ANIMATIONS


class Motion:
    def robotIsWakeUp(self) -> bool:
        return True
