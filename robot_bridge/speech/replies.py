"""Which of the server's replies the robot has been given, so that none is lost or repeated."""

import logging

from robot_bridge.manner import manner_for
from robot_bridge.speech.speech_queue import Clause

MYPY = False
if MYPY:
    from typing import Any

log = logging.getLogger(__name__)


class Replies(object):
    def __init__(self, profile, turns):
        # type: (dict[str, Any], list[dict[str, Any]]) -> None
        """`turns` are the conversation's last, which are over and done with."""
        self._profile = profile
        self._latest = max([0] + [turn["index"] for turn in turns if turn["reply"]])
        self._emotions = {}  # type: dict[str, float]
        self._given = []  # type: list[str]  # the latest reply's clauses
        self._logged = self._latest
        self.under_way = False

    def feel(self, affect):
        # type: (dict[str, Any]) -> None
        self._emotions = (affect["fused"] or {}).get("emotions", {})

    def clause(self, say):
        # type: (dict[str, Any]) -> Clause
        if say["clause"] == 0:
            self._latest, self._given = say["turn"], []
        self._given.append(say["text"])
        self.under_way = True
        manner = manner_for(self._profile, say["behaviour"], self._emotions)
        return Clause(say["text"], manner, {"turn": say["turn"], "clause": say["clause"]})

    def complete(self, turn):
        # type: (dict[str, Any]) -> None
        self.under_way = False
        if turn["reply"]:  # an unanswered turn may be replaced, under the same index
            self._latest = max(self._latest, turn["index"])
        if turn["index"] > self._logged:
            self._logged = turn["index"]
            log.info("Turn %d: %s", turn["index"], _summary(turn))
        elif turn["interrupted"]:
            log.info("Turn %d was interrupted", turn["index"])

    def catch_up(self, turns):
        # type: (list[dict[str, Any]]) -> tuple[list[Clause], list[str]]
        """What the server stored and the robot never got, and the new words that it answers."""
        clauses, answered, given = [], [], " ".join(self._given)
        latest, under_way = self._latest, self.under_way
        for turn in turns:
            if turn["index"] > latest:
                unsaid = turn["reply"]
                answered += [turn["heard"]] if unsaid else []
            elif turn["index"] == latest and under_way:
                unsaid = turn["reply"][len(given) :].strip()
            else:
                continue
            self.complete(turn)
            if unsaid:
                self.feel(turn["affect"])
                manner = manner_for(self._profile, turn["behaviour"], self._emotions)
                clauses.append(Clause(unsaid, manner))
        self.under_way = False
        return clauses, answered


def _summary(turn):
    # type: (dict[str, Any]) -> str
    """Without the person's words, which do not belong in a log."""
    if turn["safety"]:
        return "POSSIBLE CRISIS: someone should check on this person now"
    if not turn["affect"]["fused"]:
        return "spoken unprompted"
    return "%s, answered as %s" % (
        turn["affect"]["fused"]["emotion"],
        turn["behaviour"]["expression"],
    )
