"""Robot-neutral behaviour as Pepper's eyes and animations. The wheels never move."""

import itertools

MYPY = False
if MYPY:
    from typing import Any

    from robot_bridge.robot import Robot

_LIBRARY = "animations/Stand/"
ANIMATIONS = {
    "explain": ["Gestures/Explain_1", "Gestures/Explain_3", "Gestures/Explain_5"],
    "celebrate": [
        "Emotions/Positive/Happy_4",
        "Gestures/Enthusiastic_4",
        "Gestures/Enthusiastic_5",
    ],
    "nod": ["Gestures/Yes_1", "Gestures/Yes_2", "Gestures/Yes_3"],
    # The library's only sad animations act out despair, which would mirror the person.
    "comfort": ["Emotions/Positive/Peaceful_1", "Gestures/BowShort_1"],
    "soothe": ["Gestures/CalmDown_1", "Gestures/CalmDown_5", "Gestures/CalmDown_6"],
}
_EYES = "FaceLeds"
_LISTENING_COLOUR = 0x40E0FF
_FADE_SECONDS = 0.3


class Body(object):
    """No call waits for the robot to finish."""

    def __init__(self, robot, gestures):
        # type: (Robot, bool) -> None
        self._leds = robot.service("ALLeds")
        self._player = robot.service("ALAnimationPlayer") if gestures else None
        self._motion = robot.service("ALMotion") if gestures else None
        manager = robot.service("ALBehaviorManager") if gestures else None
        installed = manager.getInstalledBehaviors() if manager else []
        self._animations = {
            gesture: itertools.cycle([_LIBRARY + n for n in names if _LIBRARY + n in installed])
            for gesture, names in ANIMATIONS.items()
        }
        self._running = None  # type: Any

    def listen(self):
        # type: () -> None
        self._light(_LISTENING_COLOUR)

    def express(self, behaviour):
        # type: (dict[str, Any]) -> None
        self._light(int(behaviour["colour"][1:], 16))
        self._end_gesture()
        animation = next(self._animations.get(behaviour["gesture"], iter([])), None)
        if animation and self._player and self._motion and self._motion.robotIsWakeUp():
            self._running = self._player.run(animation, _async=True)

    def relax(self):
        # type: () -> None
        self._end_gesture()
        self._light(0xFFFFFF)

    def close(self):
        # type: () -> None
        self._end_gesture()
        if self._leds:
            self._leds.reset(_EYES)

    def _light(self, colour):
        # type: (int) -> None
        if self._leds:
            self._leds.fadeRGB(_EYES, colour, _FADE_SECONDS, _async=True)

    def _end_gesture(self):
        # type: () -> None
        if self._running is not None:
            self._running.cancel()
            self._running = None
