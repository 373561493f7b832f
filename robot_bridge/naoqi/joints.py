"""The joints that a keyframed move may use, in radians, and the arithmetic of moves."""

from __future__ import division

MYPY = False
if MYPY:
    from collections.abc import Iterable
    from typing import Any

# Where Pepper's and NAO's ranges overlap, at any angle of the other joints. No hips and no wheels.
LIMITS = {
    "HeadYaw": (-2.08, 2.08),
    "HeadPitch": (-0.44, 0.23),
    "LShoulderPitch": (-2.08, 2.08),
    "RShoulderPitch": (-2.08, 2.08),
    "LShoulderRoll": (0.01, 1.32),
    "RShoulderRoll": (-1.32, -0.01),
    "LElbowYaw": (-2.08, 2.08),
    "RElbowYaw": (-2.08, 2.08),
    "LElbowRoll": (-1.36, -0.04),
    "RElbowRoll": (0.04, 1.36),
    "LWristYaw": (-1.82, 1.82),
    "RWristYaw": (-1.82, 1.82),
    "LHand": (0.0, 1.0),
    "RHand": (0.0, 1.0),
}
# A move gives the head's angles as turns from wherever it looks, which keeps its gaze.
HEAD = ("HeadYaw", "HeadPitch")
ARMS_AT_REST = {
    "LShoulderPitch": 1.5,
    "RShoulderPitch": 1.5,
    "LShoulderRoll": 0.14,
    "RShoulderRoll": -0.14,
    "LElbowYaw": -1.2,
    "RElbowYaw": 1.2,
    "LElbowRoll": -0.5,
    "RElbowRoll": 0.5,
    "LWristYaw": 0.0,
    "RWristYaw": 0.0,
    "LHand": 0.5,
    "RHand": 0.5,
}
RETURN_SECONDS = 1.2
FASTEST = 2.0  # radians a second: brisk, but not startling
_PEAK = 1.5  # NAOqi eases in and out, so a joint's top speed is this many times its mean


def trajectory(frames, size, gaze, start=None, astray=()):
    # type: (list[dict[str, float]], float, dict[str, float], dict[str, float] | None, Iterable[str]) -> list[Any]
    """`angleInterpolation`'s names, angles and times: a move at `size` from 0 to 1, and back.

    It is slowed wherever it would be too fast, as on its way in from the angles at the `start`.
    Joints that are `astray`, and have no part in it, go home meanwhile.
    """
    home = dict(ARMS_AT_REST, **gaze)
    used = {str(joint) for frame in frames for joint in frame if joint != "at"}
    keys = [(frame["at"], _targets(frame, size, home)) for frame in frames]
    ending = {joint: angle for _, targets in keys for joint, angle in targets.items()}
    away = {joint: home[joint] for joint in used if abs(ending[joint] - home[joint]) > 1e-9}
    keys.append((keys[-1][0] + RETURN_SECONDS if keys else 0, away))
    keys.append((RETURN_SECONDS, {joint: home[joint] for joint in astray if joint not in used}))
    keys = sorted((key for key in keys if key[1]), key=lambda key: key[0])

    names = sorted({joint for _, targets in keys for joint in targets})
    angles = {joint: [(start or home)[joint]] for joint in names}
    times, delay = {joint: [0.0] for joint in names}, 0.0
    for at, targets in keys:
        for joint, angle in targets.items():
            soonest = times[joint][-1] + _PEAK * abs(angle - angles[joint][-1]) / FASTEST
            delay = max(delay, soonest - at)
        for joint, angle in targets.items():
            angles[joint].append(float(angle))
            times[joint].append(float(at + delay))
    return [names, [angles[joint][1:] for joint in names], [times[joint][1:] for joint in names]]


def pose_at(moment, start, path):
    # type: (float, dict[str, float], list[Any]) -> dict[str, float]
    """Along a `trajectory`, taking each joint straight from key to key."""
    pose = dict(start)
    for joint, angles, times in zip(*path):
        then = 0.0
        for angle, at in zip(angles, times):
            pose[joint] += (angle - pose[joint]) * max(0, min((moment - then) / (at - then), 1))
            then = at
    return pose


def key_poses(start, path):
    # type: (dict[str, float], list[Any]) -> list[dict[str, float]]
    return [pose_at(at, start, path) for at in sorted({at for times in path[2] for at in times})]


def _targets(frame, size, home):
    # type: (dict[str, float], float, dict[str, float]) -> dict[str, float]
    targets = {}
    for joint in (joint for joint in LIMITS if joint in frame):
        turn = frame[joint] - (0 if joint in HEAD else home[joint])
        # A head that already looks past the shared range is not pulled away from the person.
        low, high = min(LIMITS[joint][0], home[joint]), max(LIMITS[joint][1], home[joint])
        targets[joint] = max(low, min(home[joint] + size * turn, high))
    return targets
