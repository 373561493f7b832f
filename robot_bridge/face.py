"""What the eyes and the tablet show."""

from robot_bridge.manner import colour_of

MYPY = False
if MYPY:
    from typing import Any

    from robot_bridge.naoqi.body import Body
    from robot_bridge.speech.speech_queue import Clause


class Face(object):
    def __init__(self, profile):
        # type: (dict[str, Any]) -> None
        self._profile = profile
        self.state, self.heard, self._said = "listening", "", ""
        self._shown = None  # type: tuple[Any, ...] | None

    def caption(self, heard):
        # type: (str) -> None
        self.heard, self._said = heard, ""

    def wipe(self):
        # type: () -> None
        self.caption("")

    def show(self, body, clause, more_to_come):
        # type: (Body, Clause | None, bool) -> None
        """Only what has changed. Between two clauses nothing changes, lest the eyes flash."""
        if clause:
            self._said = clause.text
        elif more_to_come and self.state == "listening":
            return
        colour = clause.manner.colour if clause else colour_of(self._profile["eyes"][self.state])
        view = ("speaking" if clause else self.state, self.heard, self._said)
        if self._shown != (clause, colour, view):
            self._shown = (clause, colour, view)
            body.eyes.light(colour)
            body.tablet.show(*view)

    def forget(self):
        # type: () -> None
        """The robot shows nothing of ours now."""
        self._shown = None
