"""The robot's own recogniser, which knows only the phrases that it is given."""

import logging

from robot_bridge.naoqi.markup import from_naoqi, to_naoqi

MYPY = False
if MYPY:
    from typing import Any

    from robot_bridge.naoqi.robot import Robot, Service
    from robot_bridge.naoqi.undo_log import UndoLog

log = logging.getLogger(__name__)

LANGUAGE = "English"
_SUBSCRIBER = "Empathos"
_GRAMMARS = "the recogniser's grammars"
# Right phrases score above 0.55. Unknown speech is given a wrong phrase at about 0.3.
_MIN_CONFIDENCE = 0.5


class Recogniser(object):
    def __init__(self, robot, undo_log, vocabulary):
        # type: (Robot, UndoLog, list[str]) -> None
        self._undo_log, self._vocabulary = undo_log, [to_naoqi(phrase) for phrase in vocabulary]
        self._engine = engine = robot.service("ALSpeechRecognition") if vocabulary else None
        if engine and self._set_up(engine):
            undo_log.subscribing(engine.name, "unsubscribe", _SUBSCRIBER)
            engine.ask(None, "subscribe", _SUBSCRIBER)

    def renew(self):
        # type: () -> None
        """Autonomous Life puts it back in the robot's preferred language."""
        if self._engine and self._engine.ask(LANGUAGE, "getLanguage") != LANGUAGE:
            self._set_up(self._engine)

    def _set_up(self, engine):
        # type: (Service) -> bool
        try:
            self._undo_log.changing("the recogniser's pause", engine.name, "pause", False)
            engine.call("pause", True)  # a listening engine refuses a vocabulary
            try:
                _configure(engine, self._undo_log, self._vocabulary)
            finally:
                # Undone first, since its grammars too go back only while it is paused.
                self._undo_log.changing("the recogniser's listening", engine.name, "pause", True)
                engine.call("pause", False)
        except RuntimeError as error:
            log.warning("The robot's recogniser refused (%s); going on without it", error)
            self._engine = None
        return bool(self._engine)


def phrase_in(result):
    # type: (list[Any]) -> str
    """Of a `WordRecognized` event. Empty for a guess."""
    if len(result) >= 2 and result[1] >= _MIN_CONFIDENCE:
        return from_naoqi(result[0]).replace("<...>", "").strip()
    return ""


def _configure(engine, undo_log, vocabulary):
    # type: (Service, UndoLog, list[str]) -> None
    if not undo_log.has(_GRAMMARS):
        engine.call("saveContextSet", _SUBSCRIBER)
        undo_log.changing("the copy of " + _GRAMMARS, engine.name, "eraseContextSet", _SUBSCRIBER)
        undo_log.changing(_GRAMMARS, engine.name, "loadContextSet", _SUBSCRIBER)
    language = engine.ask(LANGUAGE, "getLanguage")
    if language != LANGUAGE:
        undo_log.changing("the recogniser's language", engine.name, "setLanguage", language)
        engine.call_slowly("setLanguage", LANGUAGE)
    # Its beeps would reach the microphone, and its lights would fight ours.
    beeps = engine.ask(True, "getAudioExpression")
    for method, found in (("setAudioExpression", beeps), ("setVisualExpression", True)):
        undo_log.changing(method, engine.name, method, found)
        engine.ask(None, method, False)
    try:
        engine.call_slowly("setVocabulary", vocabulary, False)
    except RuntimeError as error:
        if "already exists" not in str(error):
            raise
        engine.call("removeAllContext")
        engine.call_slowly("setVocabulary", vocabulary, False)
