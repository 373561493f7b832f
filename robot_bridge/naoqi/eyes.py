"""The eyes' colour."""

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.naoqi.robot import Robot
    from robot_bridge.naoqi.undo_log import UndoLog

GROUP = "FaceLeds"
_FADE_SECONDS = 0.2


class Eyes(object):
    """One fade at a time: of two at once, either might finish last."""

    def __init__(self, robot, undo_log, post):
        # type: (Robot, UndoLog, Callable[..., None]) -> None
        self._leds, self._post = robot.service("ALLeds"), post
        self._wanted = self._shown = None  # type: int | None
        self._fade = None  # type: Any
        if self._leds:
            undo_log.changing("the eyes", "ALLeds", "reset", GROUP)

    def light(self, colour):
        # type: (int) -> None
        self._wanted = colour
        self._catch_up()

    def relight(self):
        # type: () -> None
        """After something else has reset them."""
        self._shown = None
        self._catch_up()

    def close(self):
        # type: () -> None
        self._leds = None
        if self._fade is not None:
            self._fade.wait(1000)

    def _catch_up(self):
        # type: () -> None
        idle = self._fade is None or self._fade.isFinished()
        if self._leds and idle and self._wanted != self._shown:
            self._shown = self._wanted
            self._fade = self._leds.start("fadeRGB", GROUP, self._shown, _FADE_SECONDS)
            self._fade.addCallback(lambda _future: self._post(self._catch_up))
