"""Everything that the bridge holds of a robot, for as long as one connection lasts."""

import functools
import logging

from robot_bridge.errors import RobotLostError
from robot_bridge.loop import clock
from robot_bridge.naoqi.events import HEAD_SENSORS, Events
from robot_bridge.naoqi.eyes import Eyes
from robot_bridge.naoqi.gestures import Gestures
from robot_bridge.naoqi.life import Life
from robot_bridge.naoqi.markup import from_naoqi
from robot_bridge.naoqi.microphone import Microphone
from robot_bridge.naoqi.recogniser import Recogniser, phrase_in
from robot_bridge.naoqi.robot import TIMEOUT_SECONDS, Robot
from robot_bridge.naoqi.tablet import Tablet
from robot_bridge.naoqi.undo_log import PULSE_SECONDS, UndoLog
from robot_bridge.naoqi.voice import Voice

MYPY = False
if MYPY:
    import argparse
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.loop import Loop

log = logging.getLogger(__name__)

_MAX_BACKLOG = 100  # buffers: about ten seconds, after which audio is dropped
_CLEANUP_SECONDS = 1.5  # Autonomous Life may still be cleaning up when it tells of a new state


class Body(object):
    def __init__(self, options, profile, loop, senses):
        # type: (argparse.Namespace, dict[str, Any], Loop, Any) -> None
        """`senses` has a Bridge's handlers, which are called on the loop."""
        self._loop, self._senses, self._closed = loop, senses, False
        self._renew_at = float("inf")
        self.latecomers = []  # type: list[str]  # services that a new Body would have
        self.robot = robot = Robot(options.robot, options.password, options.listen)
        try:
            self._undo_log = undo_log = UndoLog(robot)
            self.voice = Voice(robot, undo_log)
            # Before the eyes and the tablet, which a change of its state wipes.
            self.life = Life(robot, undo_log, options.take_control, not options.no_gestures)
            self.eyes = Eyes(robot, undo_log, self._post)
            self.tablet = Tablet(robot, undo_log)
            self.gestures = Gestures(robot, profile, self.life)
            self.events = Events(robot, undo_log, self._handlers())
            self._recogniser = Recogniser(robot, undo_log, profile["vocabulary"])
            self.microphone = Microphone(robot, undo_log, self._post_audio, options.typed_audio)
        except Exception:
            self.abandon()
            raise
        self._ping, self.pinged_at = robot.ping(), clock()

    def report_gaps(self):
        # type: () -> None
        animations = [] if "ALAnimationPlayer" in self.robot.missing else self.gestures.missing
        for kind, names in (("services", self.robot.missing), ("animations", animations)):
            if names:
                log.warning("Going on without these %s: %s", kind, ", ".join(names))

    def people(self):
        # type: () -> list[int]
        """Whom it is tracking already. No event will tell of them."""
        memory = self.robot.service("ALMemory")
        return (
            list(memory.ask([], "getData", "PeoplePerception/PeopleList") or []) if memory else []
        )

    def say(self, text, voice, on_done):
        # type: (str, dict[str, float], Callable[[], None]) -> None
        def finish(future):
            # type: (Any) -> None
            if future.hasError():
                self.robot.check()
                log.debug("Speech ended in an error: %s", future.error())
            on_done()

        try:
            self.voice.say(text, voice).addCallback(lambda future: self._post(finish, future))
        except RuntimeError as error:
            log.warning("The robot refused to speak: %s", error)
            self._post(on_done)

    def tick(self):
        # type: () -> None
        """Raises RobotLostError. A dead link may stay open for minutes, and only a ping tells."""
        waited = clock() - self.pinged_at
        if not self._ping.isFinished():
            if waited > TIMEOUT_SECONDS:
                raise RobotLostError("no answer")
        elif waited > PULSE_SECONDS or self._ping.hasError():
            if self._ping.hasError():
                self.robot.check()
            self._ping, self.pinged_at = self.robot.ping(), clock()
            self._undo_log.pulse()
            self.tablet.pulse()
            self.gestures.pulse()
            self.latecomers = self.robot.latecomers()
        if clock() > self._renew_at:
            self._renew_at = float("inf")
            self._renew(self.life.state)
        self.microphone.tick()

    def restore(self):
        # type: () -> list[str]
        """Leave the robot as it was found. Returns the settings that it would not take back."""
        self._closed = True
        for step in (self.voice.stop, self.gestures.close, self.eyes.close):
            try:
                step()
            except RuntimeError as error:
                log.warning("The robot refused to stop: %s", error)
        return self._undo_log.restore()

    def abandon(self):
        # type: () -> None
        """Let go of a robot that no longer answers."""
        self._closed = True
        if hasattr(self, "events"):
            self.events.close()
        self.robot.close()

    def _handlers(self):
        # type: () -> dict[str, Callable[[Any], None]]
        senses = self._senses
        handlers = {
            "WordRecognized": lambda result: senses.on_phrase(phrase_in(result)),
            "ALTextToSpeech/CurrentWord": lambda word: senses.on_word(from_naoqi(word)),
            "ALTextToSpeech/Status": lambda status: senses.on_speech_status(*status[:2]),
            "PeoplePerception/JustArrived": senses.on_arrival,
            "PeoplePerception/JustLeft": senses.on_departure,
            "AutonomousLife/State": self._on_life_state,
            "ALMotion/RobotPushed": self._on_push,
        }  # type: dict[str, Callable[[Any], None]]
        handlers.update(dict.fromkeys(HEAD_SENSORS, senses.on_touch))
        return {key: functools.partial(self._post, handler) for key, handler in handlers.items()}

    def _on_life_state(self, state):
        # type: (str) -> None
        self._renew_at = clock() + _CLEANUP_SECONDS
        self._renew(state)

    def _renew(self, state):
        # type: (str) -> None
        """All that Autonomous Life resets at a change of state."""
        self.life.on_state(state)
        if self.life.state == "safeguard":  # its lights and its screen tell what is wrong
            return self.gestures.stop()
        self.eyes.relight()
        self.tablet.open()
        self._recogniser.renew()

    def _on_push(self, _value):
        # type: (Any) -> None
        self.life.on_push()
        self.gestures.stop()

    def _post_audio(self, pcm, heard_at):
        # type: (bytes, float) -> None
        if self._loop.backlog < _MAX_BACKLOG:
            self._post(self._senses.on_audio, pcm, heard_at)

    def _post(self, method, *arguments):
        # type: (Callable[..., None], *Any) -> None
        self._loop.post(self._unless_closed, method, arguments)

    def _unless_closed(self, method, arguments):
        # type: (Callable[..., None], tuple[Any, ...]) -> None
        if not self._closed:
            method(*arguments)
