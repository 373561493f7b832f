"""ALLeds, ALAnimationPlayer, ALBehaviorManager, ALMotion and ALRobotPosture."""

import itertools
import threading
import time
from typing import Any

import qi

from robot_bridge.naoqi.collision import collision_between
from robot_bridge.naoqi.joints import ARMS_AT_REST, FASTEST, key_poses, pose_at
from robot_bridge.simulator.catalogue import (
    ANIMATIONS,
    LED_GROUPS,
    LIBRARY,
    NAO_JOINTS,
    PEPPER_JOINTS,
)
from robot_bridge.simulator.journal import record, violation
from robot_bridge.simulator.state import State

_ANIMATION_SECONDS, _POSTURE_SECONDS = 3, 0.6
_NOTICING_SECONDS, REBALANCING_SECONDS = 0.5, 3  # after a push
_WHOLE_BODY = "hips and legs"
_gesture_numbers = itertools.count()


def _check_may_move(state: State) -> None:
    if not state.settings["awake"]:
        violation("a gesture while resting")
    elif state.settings["life"] == "safeguard":
        violation("a gesture in safeguard")
    elif _NOTICING_SECONDS < time.monotonic() - state.pushed_at < REBALANCING_SECONDS:
        violation("a gesture while it regains its balance")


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
        if self._state.traits.posture != "Standing":
            violation("a standing animation while it sits")
        number, cancelled = next(_gesture_numbers), threading.Event()
        record("gesture", name=path.removeprefix(LIBRARY), number=number)
        promise = qi.Promise(lambda _promise: cancelled.set())

        def play() -> None:
            cut = cancelled.wait(_ANIMATION_SECONDS)
            self._state.astray.add(_WHOLE_BODY) if cut else self._state.astray.clear()
            record("gesture_ended", cut=cut, number=number)
            promise.setCanceled() if cut else promise.setValue(None)

        threading.Thread(target=play, daemon=True).start()
        return promise.future()


@qi.multiThreaded()
class RobotPosture:
    def __init__(self, state: State, motion: "Motion") -> None:
        self._state, self._motion, self._stopped = state, motion, threading.Event()

    def getPostureFamily(self) -> str:
        return self._state.traits.posture

    def goToPosture(self, _name: str, _speed: float) -> bool:
        _check_may_move(self._state)
        self._stopped = stopped = threading.Event()
        if not stopped.wait(_POSTURE_SECONDS):
            self._state.astray.clear()
            self._motion.angles |= ARMS_AT_REST
        return not stopped.is_set()

    def stopMove(self) -> None:
        self._stopped.set()


@qi.multiThreaded()
class Motion:
    def __init__(self, state: State) -> None:
        self._state = state
        self._limits = NAO_JOINTS if state.traits.model == "nao" else PEPPER_JOINTS
        self.angles = dict.fromkeys(self._limits, 0.0) | ARMS_AT_REST
        self.angles |= {"HeadYaw": 0.3, "HeadPitch": -0.2}  # looking up at someone
        self._tasks: dict[threading.Event, tuple[float, list[Any]]] = {}  # its start, and its path

    def robotIsWakeUp(self) -> bool:
        return bool(self._state.settings["awake"])

    def wakeUp(self) -> None:
        self._state.settings["awake"] = True

    def rest(self) -> None:
        self._state.settings["awake"] = False

    def getAngles(self, names: str | list[str], _use_sensors: bool) -> list[float]:
        return [self.angles[joint] for joint in self._joints(names)]

    def setAngles(self, names: str | list[str], angles: Any, _speed: float) -> None:
        joints = self._joints(names)
        for joint, angle in zip(joints, _listed(angles), strict=True):
            self._check(joint, [angle])
            self.angles[joint] = angle
        self._state.astray -= set(joints)
        _check_may_move(self._state)

    def angleInterpolation(self, names: Any, angles: Any, times: Any, absolute: bool) -> None:
        joints = self._joints(names)
        if isinstance(names, str):
            angles, times = [angles], [times]
        paths, timings = [_listed(a) for a in angles], [_listed(t) for t in times]
        for joint, path, moments in zip(joints, paths, timings, strict=True):
            path[:] = [angle + (0 if absolute else self.angles[joint]) for angle in path]
            self._check(joint, path)
            if len(path) != len(moments) or any(
                b <= a for a, b in itertools.pairwise([0, *moments])
            ):
                raise violation(f"{joint} needs a time for each angle, each later than the last")
        _check_may_move(self._state)
        self._check_path(move := [joints, paths, timings])
        # Only the way back from a gesture that was cut short.
        returns = bool(self._state.astray) and all(len(path) == 1 for path in paths)
        number, killed = next(_gesture_numbers), threading.Event()
        parts = ["head" if joint.startswith("Head") else "arms" for joint in joints]
        if not returns:
            name = "keyframed " + " and ".join(dict.fromkeys(parts))
            record("gesture", name=name, number=number)
        self._tasks[killed] = time.monotonic(), move
        cut = killed.wait(max(moments[-1] for moments in timings))
        if self._tasks.pop(killed, None) is not None:
            self.angles |= {joint: path[-1] for joint, path in zip(joints, paths, strict=True)}
            self._state.astray -= set(joints)
        if not returns:
            record("gesture_ended", cut=cut, number=number)

    def killTasksUsingResources(self, names: list[str]) -> None:
        for killed, (began, move) in list(self._tasks.items()):
            if set(move[0]) & set(names) and self._tasks.pop(killed, None) is not None:
                self.angles = pose_at(time.monotonic() - began, self.angles, move)
                self._state.astray |= set(move[0])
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

    def _check_path(self, move: list[Any]) -> None:
        for joint, path, moments in zip(*move, strict=True):
            keys = [(self.angles[joint], 0), *zip(path, moments, strict=True)]
            speed = max(abs(b - a) / (t - s) for (a, s), (b, t) in itertools.pairwise(keys))
            if speed > FASTEST:
                violation(f"{joint} at {speed:.1f} radians a second would startle")
        arms = [joint for joint in move[0] if joint in ARMS_AT_REST]
        if arms and self._state.traits.posture != "Standing":
            violation("an arm move while it sits")
        elif arms and self._state.traits.model != "nao":
            poses = [self.angles, *key_poses(self.angles, move)]
            depth, part = max(itertools.starmap(collision_between, itertools.pairwise(poses)))
            if depth > 0:
                violation(f"an arm goes {1000 * depth:.0f} mm into the {part}")

    def _check(self, joint: str, angles: list[float]) -> None:
        low, high = self._limits[joint]
        for angle in angles:
            if not low <= angle <= high:
                violation(f"{joint} at {angle:.2f} is beyond its limits")


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
