"""The robot's voice."""

from robot_bridge.errors import BridgeError
from robot_bridge.markup import to_naoqi, utterance

MYPY = False
if MYPY:
    from collections.abc import Callable

    from robot_bridge.robot import Robot


class Voice(object):
    """ALTextToSpeech, because ALAnimatedSpeech cannot be stopped."""

    def __init__(self, robot):
        # type: (Robot) -> None
        self._speech = robot.service("ALTextToSpeech")
        if not self._speech:
            raise BridgeError("The robot has no ALTextToSpeech: wait until it has booted.")

    def say(self, text, voice, on_done):
        # type: (str, dict[str, float], Callable[[], None]) -> None
        """Returns at once. The call's own future marks the end: events can come out of order."""
        future = self._speech.say(to_naoqi(utterance(text, voice)), _async=True)
        future.addCallback(lambda _future: on_done())

    def stop(self):
        # type: () -> None
        self._speech.stopAll()
