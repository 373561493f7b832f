"""Library animations and keyframed moves. None of them drives the wheels."""

import logging

from robot_bridge.naoqi.collision import collision, collision_between
from robot_bridge.naoqi.joints import ARMS_AT_REST, HEAD, key_poses, trajectory

MYPY = False
if MYPY:
    from typing import Any

    from robot_bridge.naoqi.life import Life
    from robot_bridge.naoqi.robot import Robot

log = logging.getLogger(__name__)

LIBRARY = "animations/Stand/"
_JOINTS = list(HEAD) + sorted(ARMS_AT_REST)
_STANDING = "Standing"
_SETTLING_SPEED = 0.2  # of the robot's fastest way to a posture
_SETTLING_MS = 4000


def names_in(profile):
    # type: (dict[str, Any]) -> list[str]
    groups = [style["gestures"] for style in profile["emotions"].values()]
    return sorted({name for group in groups + list(profile["cues"].values()) for name in group})


class Gestures(object):
    def __init__(self, robot, profile, life):
        # type: (Robot, dict[str, Any], Life) -> None
        self._life = life
        self._player, self._motion = robot.service("ALAnimationPlayer"), robot.service("ALMotion")
        self._posture = robot.service("ALRobotPosture")
        manager = robot.service("ALBehaviorManager")
        self._installed = (
            manager.ask([], "getInstalledBehaviors") if manager and self._player else []
        )
        self.follow(profile)
        self.running = None  # type: Any  # the future of a gesture
        self._settling = None  # type: Any  # of the way back from one that was cut short
        self._joints = []  # type: list[str]  # that the bridge is moving itself
        self._astray = []  # type: list[str]  # that would be left out of place by a cut
        self._gaze = {}  # type: dict[str, float]  # where the head belongs, while it is astray
        self._off_posture = False  # an animation also moves hips and legs

    def follow(self, profile):
        # type: (dict[str, Any]) -> None
        self._moves, names = profile["moves"], names_in(profile)
        self.available = [n for n in names if n in self._moves or LIBRARY + n in self._installed]
        self.missing = [name for name in names if name not in self.available]
        self._last_played = dict.fromkeys(self.available, 0)

    def play(self, names, size):
        # type: (list[str], float) -> str | None
        """Starts whichever has waited longest, so that gestures vary, and returns its name."""
        self._cancel()
        choices = [name for name in names if name in self._last_played]
        if choices and self._life.may_move():
            family = self._family()
            for name in sorted(choices, key=self._last_played.__getitem__):
                if (
                    self._move(name, size, family)
                    if name in self._moves
                    else self._run(name, family)
                ):
                    self._last_played[name] = max(self._last_played.values()) + 1
                    return name
        self.stop()
        return None

    def stop(self):
        # type: () -> None
        """And take back whatever is out of place, as soon as the robot may move."""
        if self._settling is not None and self._life.may_move() and not self._settling.isFinished():
            return
        self._cancel()
        if not ((self._astray or self._off_posture) and self._life.may_move()):
            return
        if self._off_posture and self._posture and self._family() == _STANDING:
            self._joints = []
            self._settling = self._posture.start("goToPosture", "Stand", _SETTLING_SPEED)
        elif self._astray:
            pose = self._pose()
            self._settling = self._follow(trajectory([], 0, self._gaze, pose, self._astray))

    def pulse(self):
        # type: () -> None
        """A gesture may have been cut when the robot had to keep still."""
        if self._astray and self.running is None and self._settling is None:
            self.stop()

    def close(self):
        # type: () -> None
        self.stop()
        if self._settling is not None:
            self._settling.wait(_SETTLING_MS)

    def _family(self):
        # type: () -> str | None
        family = self._posture.ask(None, "getPostureFamily") if self._posture else None
        return str(family) if family else None

    def _run(self, name, family):
        # type: (str, str | None) -> bool
        if not self._player or family != _STANDING:  # it would topple a robot that sits
            return False
        self._pose()
        self._joints, self._astray, self._off_posture = [], list(_JOINTS), True
        self.running = self._player.start("run", str(LIBRARY + name))
        return True

    def _move(self, name, size, family):
        # type: (str, float, str | None) -> bool
        frames = self._moves[name]
        if family not in (_STANDING, None):  # its arms would hit its knees, or the floor
            frames = [{key: f[key] for key in f if key == "at" or key in HEAD} for f in frames]
        pose = self._pose()
        path = trajectory(frames, size, self._gaze, pose, self._astray)
        if not path[0]:
            return False
        # The profile's check began at rest, and the last gesture may have ended anywhere.
        depth, part = collision_between(pose, key_poses(pose, path)[0])
        if depth > max(collision(pose)[0], 0):
            log.debug("From here, %s would hit the %s", name, part)
            return False
        self.running = self._follow(path)
        return True

    def _pose(self):
        # type: () -> dict[str, float]
        assert self._motion
        pose = dict(zip(_JOINTS, self._motion.call("getAngles", _JOINTS, False)))
        self._gaze = {j: self._gaze[j] if j in self._astray else pose[j] for j in HEAD}
        return pose

    def _follow(self, path):
        # type: (list[Any]) -> Any
        assert self._motion
        self._joints = self._astray = path[0]
        return self._motion.start("angleInterpolation", path[0], path[1], path[2], True)

    def _cancel(self):
        # type: () -> None
        is_gesture = self.running is not None
        task = self.running if is_gesture else self._settling
        self.running = self._settling = None
        if task is None:
            return
        if task.isFinished():
            if not task.hasError():
                self._astray, self._off_posture = [], self._off_posture and bool(self._joints)
        elif self._joints and self._motion:
            self._motion.call("killTasksUsingResources", self._joints)
        elif is_gesture:
            task.cancel()
            task.wait(200)  # until then it holds the joints, and would override the next move
        elif self._posture:
            self._posture.call("stopMove")
