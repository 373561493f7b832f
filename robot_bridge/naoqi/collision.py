"""A simple model of Pepper's upper body, to keep its arms out of it.

Metres, from the torso's centre: forwards, to its left, and up. The links' lengths and the tablet's
place are those of Pepper 1.0's URDF. The thicknesses are estimates, and NAO is not modelled.
"""

from __future__ import division

import math

MYPY = False
if MYPY:
    from collections.abc import Iterator

    Point = tuple[float, float, float]
    Pose = dict[str, float]

_SHOULDER, _UPPER_ARM, _ELBOW_TILT = (-0.057, 0.14974, 0.08682), (0.1812, 0.015, 0.0), -0.157
# Spheres down the forearm and the open hand: distance from the elbow, and radius.
_FOREARM = ((0.0, 0.04), (0.05, 0.04), (0.1, 0.04), (0.15, 0.035), (0.2, 0.04), (0.25, 0.03))
_TABLET, _TABLET_TILT, _TABLET_HALVES = (0.0839, 0.0, 0.0625), -0.5236, (0.0073, 0.123, 0.0875)
_BODY = (  # spheres
    ("head", (-0.02, 0.0, 0.285), 0.115),
    ("chest", (-0.03, 0.0, 0.04), 0.11),
    ("waist", (0.0, 0.0, -0.08), 0.09),
    ("hips", (0.0, 0.0, -0.2), 0.11),
    ("hips", (0.0, 0.0, -0.3), 0.1),
)
_STEP_RADIANS = 0.08  # in which no fingertip travels further than its own width


def collision(pose):
    # type: (Pose) -> tuple[float, str]
    """How deep an arm goes into anything, and into what. A clear pose has a depth below zero."""
    left, right = list(_arm(pose, "L")), list(_arm(pose, "R"))
    depths = [(r + s - _distance(a, b), "other arm") for a, r in left for b, s in right]
    for centre, radius in left + right:
        depths.append((radius - _from_tablet(centre), "tablet"))
        depths += [(radius + size - _distance(centre, at), part) for part, at, size in _BODY]
    return max(depths)


def collision_between(start, end):
    # type: (Pose, Pose) -> tuple[float, str]
    """The deepest, as every joint goes evenly from one pose to the other."""
    steps = int(max(abs(end[joint] - start[joint]) for joint in start) / _STEP_RADIANS) + 1
    return max(collision(between(start, end, step / steps)) for step in range(1, steps + 1))


def between(start, end, fraction):
    # type: (Pose, Pose, float) -> Pose
    return {joint: angle + (end[joint] - angle) * fraction for joint, angle in start.items()}


def _arm(pose, side):
    # type: (Pose, str) -> Iterator[tuple[Point, float]]
    """The right arm is worked out as the left's mirror image."""
    sign = 1 if side == "L" else -1

    def from_shoulder(point):
        # type: (Point) -> Point
        rolled = _turned(point, 2, sign * pose[side + "ShoulderRoll"])
        return _turned(rolled, 1, pose[side + "ShoulderPitch"])

    bent = _turned((1.0, 0.0, 0.0), 2, sign * pose[side + "ElbowRoll"])
    along = from_shoulder(_turned(_turned(bent, 0, sign * pose[side + "ElbowYaw"]), 1, _ELBOW_TILT))
    upper = from_shoulder(_UPPER_ARM)
    for reach, radius in _FOREARM:
        x, y, z = (_SHOULDER[n] + upper[n] + reach * along[n] for n in range(3))
        yield (x, sign * y, z), radius


def _from_tablet(point):
    # type: (Point) -> float
    """Below zero inside it."""
    x, y, z = (point[n] - _TABLET[n] for n in range(3))
    flat = _turned((x, y, z), 1, -_TABLET_TILT)
    beyond = [abs(flat[n]) - _TABLET_HALVES[n] for n in range(3)]
    return math.sqrt(sum(max(gap, 0) ** 2 for gap in beyond)) + min(max(beyond), 0)


def _turned(point, axis, angle):
    # type: (Point, int, float) -> Point
    turned, one, other = list(point), (axis + 1) % 3, (axis + 2) % 3
    turned[one] = point[one] * math.cos(angle) - point[other] * math.sin(angle)
    turned[other] = point[one] * math.sin(angle) + point[other] * math.cos(angle)
    return turned[0], turned[1], turned[2]


def _distance(a, b):
    # type: (Point, Point) -> float
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)
