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
        self._speech, self._undo_log = speech, undo_log
        self._speakers = robot.service("ALAudioDevice")
        self._usual_volume = None  # type: int | None  # of the speakers, while they are turned up
        self._gain = 1.0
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
        self._turn_up(max(voice.get("own_volume", 1), 1))
        return self._speech.start("say", to_naoqi(utterance(text, voice)), *self._language)

    def stop(self):
        # type: () -> None
        self._speech.call("stopAll")

    def _turn_up(self, gain):
        # type: (float) -> None
        """Louder speech would clip, so the speakers are turned up in its place."""
        if gain == self._gain or not self._speakers:
            return
        usual = self._usual_volume or self._speakers.ask(None, "getOutputVolume")
        if usual:
            self._undo_log.changing("the volume", self._speakers.name, "setOutputVolume", usual)
            self._speakers.ask(None, "setOutputVolume", min(int(usual * gain + 0.5), 100))
        self._gain, self._usual_volume = gain, usual if gain > 1 else None
