"""The subscription to the robot's front microphone, renewed whenever it stalls or is refused."""

import logging

import qi

from robot_bridge.audio.intake import Intake
from robot_bridge.audio.pcm import RATE
from robot_bridge.loop import Backoff, clock
from robot_bridge.naoqi.robot import TIMEOUT_SECONDS, Receiver

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.naoqi.robot import Robot
    from robot_bridge.naoqi.undo_log import UndoLog

log = logging.getLogger(__name__)

_FRONT, _INTERLEAVED = 3, 0
_STALL_SECONDS = 2.0


class _Receiver(Receiver):
    """What ALAudioDevice calls. libqi gives it one call at a time, which keeps audio in order."""

    def __init__(self, on_buffer):
        # type: (Callable[[int, int, Any, Any], None]) -> None
        self._on_buffer = on_buffer

    def processRemote(self, channels, samples, stamp, pcm):
        # type: (int, int, Any, Any) -> None
        self._on_buffer(channels, samples, stamp, pcm)


class _TypedReceiver(_Receiver):
    """For a NAOqi written in Python, whose buffers would otherwise be mangled into text."""

    @qi.bind(qi.Void, [qi.Int32, qi.Int32, qi.Dynamic, qi.Buffer])  # type: ignore[untyped-decorator]
    def processRemote(self, channels, samples, stamp, pcm):
        # type: (int, int, Any, Any) -> None
        _Receiver.processRemote(self, channels, samples, stamp, pcm)


class Microphone(object):
    def __init__(self, robot, undo_log, on_audio, typed):
        # type: (Robot, UndoLog, Callable[[bytes, float], None], bool) -> None
        """`on_audio(pcm, heard_at)` runs on another thread."""
        self._robot, self._undo_log, self._on_audio = robot, undo_log, on_audio
        self._name = ""
        self.intake, self._backoff = Intake(), Backoff()
        self.problem = None  # type: str | None
        self._renew_at = clock() + _STALL_SECONDS
        self._stalled = False
        self._renewal = []  # type: list[tuple[Any, ...]]  # the calls that are still to be made
        self._call = None  # type: Any  # the future of the last one
        self._receiver = (_TypedReceiver if typed else _Receiver)(self._take)
        self._device = robot.service("ALAudioDevice")
        if not self._device:
            return
        try:
            self._offer()
            for call in self._subscription():
                self._device.call(*call)
        except RuntimeError as error:
            self._stalled = True
            self._complain(
                "The robot cannot connect back to %s with its audio (%s): let it through this "
                "computer's firewall, or name another address with --listen. The robot still "
                "speaks, and you can type to it here." % (robot.listening_at, str(error).strip())
            )
        self._renew_at = clock() + _STALL_SECONDS

    def tick(self):
        # type: () -> None
        """It waits for no call, since behind a firewall each takes seconds to fail."""
        awaited = self._call and not self._call.isFinished()
        if not self._device or (awaited and clock() < self._renew_at + TIMEOUT_SECONDS):
            return
        if not self._renewal and clock() >= self._renew_at:
            self._robot.check()
            if not self._stalled:
                self._stalled = True
                log.warning("The robot's audio has stalled; subscribing again")
            self._renew_at = clock() + _STALL_SECONDS
            self._offer()
            self._renewal = [("unsubscribe", self._name)] + self._subscription()
        if self._renewal:
            self._call = self._device.start(*self._renewal.pop(0))
            wait = 0 if self._renewal else self._backoff.next_wait()
            self._renew_at = clock() + _STALL_SECONDS + wait

    def _offer(self):
        # type: () -> None
        if not self._name:
            self._name = self._robot.offer(self._receiver)
            self._undo_log.subscribing("ALAudioDevice", "unsubscribe", self._name)

    def _subscription(self):
        # type: () -> list[tuple[Any, ...]]
        preferences = ("setClientPreferences", self._name, RATE, _FRONT, _INTERLEAVED)
        return [preferences, ("subscribe", self._name)]

    def _take(self, channels, samples, stamp, pcm):
        # type: (int, int, Any, Any) -> None
        if isinstance(pcm, (bytes, bytearray)) and 0 < len(pcm) == 2 * channels * samples:
            self._renew_at, self.problem = clock() + _STALL_SECONDS, None
            if self._stalled:
                self._stalled = False
                self._backoff.reset()
                log.info("The robot's audio is back")
            self._on_audio(*self.intake.take(channels, bytes(pcm), stamp, clock()))
        elif pcm and not self.problem:
            self._complain("Dropping audio that is not 16-bit; for a simulator, try --typed-audio.")

    def _complain(self, problem):
        # type: (str) -> None
        self.problem = problem
        log.warning("%s", problem)
