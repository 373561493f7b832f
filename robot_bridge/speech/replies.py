"""Which of the server's replies the robot has been given, so that none is lost or repeated."""

import logging

from robot_bridge.manner import manner_for
from robot_bridge.speech.speech_queue import Clause

MYPY = False
if MYPY:
    from typing import Any

log = logging.getLogger(__name__)

_ALARMS = {"emergency": "EMERGENCY", "assistance": "CALL FOR HELP"}


class Replies(object):
    def __init__(self, profile, turns):
        # type: (dict[str, Any], list[dict[str, Any]]) -> None
        """`turns` are the conversation's last, which are over and done with."""
        self._profile = profile
        self._latest = max([0] + [turn["index"] for turn in turns if _is_final(turn)])
        self.last_index = turns[-1]["index"] if turns else 0
        self._emotions = {}  # type: dict[str, float]
        self._given = []  # type: list[str]  # the latest reply's clauses
        self._played = []  # type: list[str]  # and its gestures
        self._logged = self._latest
        self.under_way = False
        self.adjustment = turns[-1]["behaviour"].get("adjustment") if turns else None

    def feel(self, affect):
        # type: (dict[str, Any]) -> None
        self._emotions = (affect["fused"] or {}).get("emotions", {})

    def clause(self, say):
        # type: (dict[str, Any]) -> Clause
        if say["clause"] == 0:
            self._latest, self._given, self._played = say["turn"], [], []
        self._given.append(say["text"])
        self.under_way, self.adjustment = True, say["behaviour"].get("adjustment")
        manner = manner_for(self._profile, say["behaviour"], self._emotions)
        clause = Clause(say["text"], manner, {"turn": say["turn"], "clause": say["clause"]})
        clause.index, clause.played = say["turn"], self._played
        return clause

    def complete(self, turn):
        # type: (dict[str, Any]) -> None
        self.under_way, self.last_index = False, turn["index"]
        if _is_final(turn):
            self._latest = max(self._latest, turn["index"])
        if turn["index"] > self._logged:
            self._logged = turn["index"]
            log.info("Turn %d: %s", turn["index"], _summary(turn))
        elif turn["interrupted"]:
            log.info("Turn %d was interrupted", turn["index"])

    def catch_up(self, turns):
        # type: (list[dict[str, Any]]) -> list[tuple[dict[str, Any], Clause | None, bool]]
        """Turns that the bridge did not see the end of: what is unsaid, and whether it is new."""
        missed, given = [], " ".join(self._given)
        latest, under_way = self._latest, self.under_way
        for turn in turns:
            is_new, clause = turn["index"] > latest, None
            if not (is_new or (turn["index"] == latest and under_way)):
                continue
            self.complete(turn)
            unsaid = turn["reply"][0 if is_new else len(given) :].strip()
            if unsaid:
                self.feel(turn["affect"])
                clause = Clause(
                    unsaid, manner_for(self._profile, turn["behaviour"], self._emotions)
                )
                clause.index, clause.played = turn["index"], [] if is_new else self._played
            missed.append((turn, clause, is_new))
        self.under_way = False
        return missed


def _is_final(turn):
    # type: (dict[str, Any]) -> bool
    """One that was cut before its reply may be replaced, under the same index."""
    return bool(turn["reply"]) or not turn["interrupted"]


def _summary(turn):
    # type: (dict[str, Any]) -> str
    """Without the person's words, which do not belong in a log."""
    if turn["safety"]:
        return "POSSIBLE %s: someone should check on this person now" % _ALARMS.get(
            turn["safety"], "CRISIS"
        )
    if not turn["affect"]["fused"]:
        return "spoken unprompted"
    return "%s, answered as %s" % (
        turn["affect"]["fused"]["emotion"],
        turn["behaviour"]["expression"],
    )
