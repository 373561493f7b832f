"""The robot's front microphone, as 16 kHz mono PCM."""

import logging
import uuid

import qi

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.robot import Robot

log = logging.getLogger(__name__)

_RATE, _FRONT, _INTERLEAVED = 16000, 3, 0


class _Receiver(object):
    """What ALAudioDevice calls. libqi gives it one call at a time, which keeps audio in order."""

    def __init__(self, on_pcm):
        # type: (Callable[[bytes], None]) -> None
        self._on_pcm = on_pcm
        self._warned = False

    def processRemote(self, channels, samples, _stamp, pcm):
        # type: (int, int, Any, Any) -> None
        if channels == 1 and isinstance(pcm, (bytes, bytearray)) and len(pcm) == 2 * samples:
            self._on_pcm(bytes(pcm))
        elif not self._warned:
            self._warned = True
            log.warning(
                "Dropping audio that is not 16-bit mono; for a simulator, try --typed-audio"
            )


class _TypedReceiver(_Receiver):
    """For a NAOqi written in Python, whose buffers would otherwise be mangled into text."""

    @qi.bind(qi.Void, [qi.Int32, qi.Int32, qi.Dynamic, qi.Buffer])  # type: ignore[untyped-decorator]
    def processRemote(self, channels, samples, stamp, pcm):
        # type: (int, int, Any, Any) -> None
        _Receiver.processRemote(self, channels, samples, stamp, pcm)


class Microphone(object):
    def __init__(self, robot, on_pcm, typed):
        # type: (Robot, Callable[[bytes], None], bool) -> None
        # Unique, because a dead link keeps its name taken.
        self._name = "Empathos" + uuid.uuid4().hex[:8]
        self._receiver = (_TypedReceiver if typed else _Receiver)(on_pcm)
        self._device = robot.service("ALAudioDevice")
        if not self._device:
            return
        try:
            robot.session.registerService(self._name, self._receiver)
            self._device.setClientPreferences(self._name, _RATE, _FRONT, _INTERLEAVED)
            self._device.subscribe(self._name)
        except RuntimeError as error:
            self._device = None
            log.warning(
                "The robot cannot send audio to %s (%s): open a port and name it with --listen",
                robot.listening_at,
                error,
            )

    def close(self):
        # type: () -> None
        if self._device:
            self._device.unsubscribe(self._name)
