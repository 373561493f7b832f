"""Captions on Pepper's tablet."""

import base64
import json
import os

MYPY = False
if MYPY:
    from robot_bridge.naoqi.robot import Robot
    from robot_bridge.naoqi.undo_log import UndoLog

PAGE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "tablet.html")
_LOADING_PULSES = 3


def script(number, state, heard, said):
    # type: (int, str, str, str) -> str
    """As ASCII JSON, no words can end their string. The number puts late calls in order."""
    view = {"number": number, "state": state, "heard": heard, "said": said}
    return "window.show && show(%s)" % json.dumps(view)


class Tablet(object):
    def __init__(self, robot, undo_log):
        # type: (Robot, UndoLog) -> None
        self._tablet = robot.service("ALTabletService")
        self._number = self._repeats = 0
        self._view = ("listening", "", "")
        if self._tablet:
            undo_log.changing("the tablet", self._tablet.name, "hideWebview")
        self.open()

    def open(self):
        # type: () -> None
        """The page travels in its URL, since the tablet may have no way to reach this computer."""
        if self._tablet:
            with open(PAGE, "rb") as page:
                encoded = str(base64.b64encode(page.read()).decode("ascii"))
            self._tablet.ask(None, "showWebview", "data:text/html;base64," + encoded)
            self._repeats = _LOADING_PULSES

    def pulse(self):
        # type: () -> None
        """A page that is still loading misses its captions."""
        if self._repeats:
            self._repeats -= 1
            self.show(*self._view)

    def show(self, state, heard, said):
        # type: (str, str, str) -> None
        self._view = (state, heard, said)
        if self._tablet:
            self._number += 1
            self._tablet.start("executeJS", script(self._number, state, heard, said))
