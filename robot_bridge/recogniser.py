"""The robot's own recogniser, which knows only the phrases that it is given."""

import logging

from robot_bridge.markup import from_naoqi

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.robot import Robot

log = logging.getLogger(__name__)

VOCABULARY = ["yes", "no", "hello", "goodbye", "thank you"]
_SUBSCRIBER = "Empathos"
# Right phrases score above 0.55. Unknown speech is given a wrong phrase at about 0.3.
_MIN_CONFIDENCE = 0.5


class Recogniser(object):
    def __init__(self, robot, on_phrase):
        # type: (Robot, Callable[[str], None]) -> None
        self._on_phrase = on_phrase
        self._engine = robot.service("ALSpeechRecognition")
        if not self._engine:
            return
        try:
            self._engine.pause(True)  # a listening engine refuses a vocabulary
            try:
                self._engine.setVocabulary(VOCABULARY, False)
            finally:
                self._engine.pause(False)
            self._engine.subscribe(_SUBSCRIBER)
        except RuntimeError as error:
            self._engine = None
            log.warning("The robot's recogniser refused (%s); going on without it", error)
        else:
            robot.on_event("WordRecognized", self._take)

    def close(self):
        # type: () -> None
        if self._engine:
            self._engine.unsubscribe(_SUBSCRIBER)

    def _take(self, result):
        # type: (list[Any]) -> None
        if len(result) >= 2 and result[1] >= _MIN_CONFIDENCE:
            self._on_phrase(from_naoqi(result[0]).replace("<...>", "").strip())
