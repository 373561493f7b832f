"""Library animations and keyframed moves. The wheels never move."""

import logging

from robot_bridge.naoqi.joints import ARMS_AT_REST, HEAD, trajectory

MYPY = False
if MYPY:
    from typing import Any

    from robot_bridge.naoqi.life import Life
    from robot_bridge.naoqi.robot import Robot

log = logging.getLogger(__name__)

LIBRARY = "animations/Stand/"
_SETTLING_SPEED = 0.12  # of the joints' fastest


def names_in(profile):
    # type: (dict[str, Any]) -> list[str]
    groups = [style["gestures"] for style in profile["emotions"].values()]
    return sorted({name for group in groups + list(profile["cues"].values()) for name in group})


class Gestures(object):
    def __init__(self, robot, profile, life):
        # type: (Robot, dict[str, Any], Life) -> None
        self._moves, self._life = profile["moves"], life
        self._player, self._motion = robot.service("ALAnimationPlayer"), robot.service("ALMotion")
        manager = robot.service("ALBehaviorManager")
        installed = manager.ask([], "getInstalledBehaviors") if manager and self._player else []
        names = names_in(profile)
        self.available = [n for n in names if n in self._moves or LIBRARY + n in installed]
        self.missing = [name for name in names if name not in self.available]
        self._last_played = dict.fromkeys(self.available, 0)
        self.running = None  # type: Any
        self._joints = []  # type: list[str]  # of the running move; none for an animation
        self._arms_are_up = False

    def play(self, names, size):
        # type: (list[str], float) -> None
        """Whichever has waited longest, so that gestures vary. Returns at once."""
        self._cancel()
        choices = [name for name in names if name in self._last_played]
        if not choices or not self._life.may_move():
            return self.stop()
        name = min(choices, key=self._last_played.__getitem__)
        self._last_played[name] = max(self._last_played.values()) + 1
        assert self._motion
        if name in self._moves:
            gaze = dict(zip(HEAD, self._motion.call("getAngles", list(HEAD), False)))
            self._joints, angles, times = trajectory(self._moves[name], size, gaze)
            self._lower_arms([joint for joint in ARMS_AT_REST if joint not in self._joints])
            self.running = self._motion.start(
                "angleInterpolation", self._joints, angles, times, True
            )
        elif self._player:
            self._joints = []
            self.running = self._player.start("run", str(LIBRARY + name))

    def stop(self):
        # type: () -> None
        self._cancel()
        if self._arms_are_up and self._life.may_move():
            self._lower_arms(list(ARMS_AT_REST))

    def _cancel(self):
        # type: () -> None
        running, self.running = self.running, None
        if running is None or running.isFinished():
            return
        self._arms_are_up |= not self._joints or any(j not in HEAD for j in self._joints)
        if self._joints and self._motion:
            self._motion.call("killTasksUsingResources", self._joints)
        else:
            running.cancel()
            running.wait(200)  # until then it holds the joints, and would override the next move

    def _lower_arms(self, joints):
        # type: (list[str]) -> None
        """A gesture that is cut short leaves them in the air."""
        if self._arms_are_up and self._motion and joints:
            angles = [ARMS_AT_REST[joint] for joint in joints]
            self._motion.call("setAngles", joints, angles, _SETTLING_SPEED)
        self._arms_are_up = False
