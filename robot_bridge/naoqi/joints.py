"""The joints that a keyframed move may use, in radians, and the arithmetic of moves."""

MYPY = False
if MYPY:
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


def trajectory(frames, size, gaze):
    # type: (list[dict[str, float]], float, dict[str, float]) -> list[Any]
    """`angleInterpolation`'s names, angles and times: a move at `size` from 0 to 1, and back."""
    names = sorted(str(joint) for joint in LIMITS if any(joint in frame for frame in frames))
    angles, times = [], []
    for joint in names:
        home = gaze[joint] if joint in HEAD else ARMS_AT_REST[joint]
        used = [frame for frame in frames if joint in frame]
        turns = [frame[joint] - (0 if joint in HEAD else home) for frame in used]
        low, high = LIMITS[joint]
        # A head that already looks past the shared range is not pulled away from the person.
        low, high = min(low, home), max(high, home)
        path = [float(max(low, min(home + size * turn, high))) for turn in turns]
        moments = [float(frame["at"]) for frame in used]
        if turns[-1]:
            path.append(float(home))
            moments.append(frames[-1]["at"] + RETURN_SECONDS)
        angles.append(path)
        times.append(moments)
    return [names, angles, times]
