"""ALLeds, ALAnimationPlayer, ALBehaviorManager and ALMotion."""

import itertools
import threading
import time
from typing import Any

import qi

from robot_bridge.simulator.catalogue import (
    ANIMATIONS,
    LED_GROUPS,
    LIBRARY,
    NAO_JOINTS,
    PEPPER_JOINTS,
)
from robot_bridge.simulator.journal import record, violation
from robot_bridge.simulator.state import State

_ANIMATION_SECONDS = 3
_gesture_numbers = itertools.count()


def _check_may_move(state: State) -> None:
    if not state.settings["awake"]:
        violation("a gesture while resting")
    elif state.settings["life"] == "safeguard":
        violation("a gesture in safeguard")


@qi.multiThreaded()
class Leds:
    def __init__(self, state: State) -> None:
        self._settings = state.settings
        self._settings["leds"] = {}

    def listGroups(self) -> list[str]:
        return LED_GROUPS

    def fadeRGB(self, *arguments: Any) -> None:
        group, *colour, seconds = arguments
        self._check(group)
        if len(colour) == 3:
            colour = [int.from_bytes(bytes(round(255 * part) for part in colour))]
        name = colour[0] if isinstance(colour[0], str) else f"#{colour[0]:06x}"
        record("leds", group=group, colour=name)
        time.sleep(seconds)
        self._settings["leds"] = self._settings["leds"] | {group: name}

    def reset(self, group: str) -> None:
        self._check(group)
        record("leds", group=group, colour=None)
        lit = self._settings["leds"].items()
        self._settings["leds"] = {name: c for name, c in lit if group not in (name, "AllLeds")}

    def _check(self, group: str) -> None:
        if group not in LED_GROUPS:
            raise violation(f"unknown LED group: {group}")


class BehaviorManager:
    def __init__(self, state: State) -> None:
        self._state = state

    def getInstalledBehaviors(self) -> list[str]:
        return [path for path in ANIMATIONS if self._state.traits.has(path)]


@qi.multiThreaded()
class AnimationPlayer:
    def __init__(self, state: State) -> None:
        self._state = state

    def runTag(self, tag: str) -> Any:
        paths = [path for path in ANIMATIONS if ANIMATIONS[path] == tag]
        if not paths:
            raise violation(f"unknown animation tag: {tag}")
        return self.run(paths[0])

    def run(self, path: str) -> Any:
        if path not in ANIMATIONS or not self._state.traits.has(path):
            raise violation(f"unknown animation: {path}")
        _check_may_move(self._state)
        number, cancelled = next(_gesture_numbers), threading.Event()
        record("gesture", name=path.removeprefix(LIBRARY), number=number)
        promise = qi.Promise(lambda _promise: cancelled.set())

        def play() -> None:
            cut = cancelled.wait(_ANIMATION_SECONDS)
            record("gesture_ended", cut=cut, number=number)
            promise.setCanceled() if cut else promise.setValue(None)

        threading.Thread(target=play, daemon=True).start()
        return promise.future()


@qi.multiThreaded()
class Motion:
    def __init__(self, state: State) -> None:
        self._state = state
        self._limits = NAO_JOINTS if state.traits.model == "nao" else PEPPER_JOINTS
        self._angles = {"HeadYaw": 0.3, "HeadPitch": -0.2}  # looking up at someone
        self._tasks: dict[threading.Event, list[str]] = {}

    def robotIsWakeUp(self) -> bool:
        return bool(self._state.settings["awake"])

    def wakeUp(self) -> None:
        self._state.settings["awake"] = True

    def rest(self) -> None:
        self._state.settings["awake"] = False

    def getAngles(self, names: str | list[str], _use_sensors: bool) -> list[float]:
        return [self._angles.get(joint, 0.0) for joint in self._joints(names)]

    def setAngles(self, names: str | list[str], angles: Any, _speed: float) -> None:
        joints = self._joints(names)
        for joint, angle in zip(joints, _listed(angles), strict=True):
            self._check(joint, [angle])
            self._angles[joint] = angle
        _check_may_move(self._state)

    def angleInterpolation(self, names: Any, angles: Any, times: Any, absolute: bool) -> None:
        joints = self._joints(names)
        if isinstance(names, str):
            angles, times = [angles], [times]
        paths, timings = [_listed(a) for a in angles], [_listed(t) for t in times]
        for joint, path, moments in zip(joints, paths, timings, strict=True):
            start = 0 if absolute else self._angles.get(joint, 0)
            self._check(joint, [start + angle for angle in path])
            if len(path) != len(moments) or any(
                b <= a for a, b in itertools.pairwise([0, *moments])
            ):
                raise violation(f"{joint} needs a time for each angle, each later than the last")
        _check_may_move(self._state)
        number, killed = next(_gesture_numbers), threading.Event()
        parts = ["head" if joint.startswith("Head") else "arms" for joint in joints]
        record("gesture", name="keyframed " + " and ".join(dict.fromkeys(parts)), number=number)
        self._tasks[killed] = joints
        cut = killed.wait(max(moments[-1] for moments in timings))
        del self._tasks[killed]
        record("gesture_ended", cut=cut, number=number)

    def killTasksUsingResources(self, names: list[str]) -> None:
        for killed, joints in list(self._tasks.items()):
            if set(joints) & set(names):
                killed.set()

    def moveTo(self, *_arguments: Any) -> None:
        raise violation("the wheels were driven")

    move = moveToward = moveTo

    def _joints(self, names: str | list[str]) -> list[str]:
        joints = _listed(names)
        for joint in joints:
            if joint not in self._limits:
                raise violation(f"unknown joint: {joint}")
        return joints

    def _check(self, joint: str, angles: list[float]) -> None:
        low, high = self._limits[joint]
        for angle in angles:
            if not low <= angle <= high:
                violation(f"{joint} at {angle:.2f} is beyond its limits")


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
