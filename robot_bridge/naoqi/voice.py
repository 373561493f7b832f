"""The robot's voice."""

import logging

from robot_bridge.naoqi.markup import to_naoqi, utterance
from robot_bridge.naoqi.recogniser import LANGUAGE

MYPY = False
if MYPY:
    from typing import Any

    from robot_bridge.naoqi.robot import Robot
    from robot_bridge.naoqi.undo_log import UndoLog

log = logging.getLogger(__name__)

_RESET = "\\rst\\"


class Voice(object):
    """ALTextToSpeech, because ALAnimatedSpeech cannot be stopped."""

    def __init__(self, robot, undo_log):
        # type: (Robot, UndoLog) -> None
        speech = robot.service("ALTextToSpeech")
        assert speech
        self._speech = speech
        self.languages = speech.ask([], "getAvailableLanguages")  # type: list[str]
        # Named in each call, which leaves the robot's own setting alone.
        self._language = [LANGUAGE] if LANGUAGE in self.languages else []
        if self.languages and not self._language:
            log.warning("The robot has no English voice, and will be hard to understand")
        # A clause that is cut short never reaches the tag that resets the voice.
        undo_log.changing("the voice", speech.name, "say", _RESET)

    def say(self, text, voice):
        # type: (str, dict[str, float]) -> Any
        """The call's future, which marks the end better than events: they come out of order."""
        return self._speech.start("say", to_naoqi(utterance(text, voice)), *self._language)

    def stop(self):
        # type: () -> None
        self._speech.call("stopAll")
