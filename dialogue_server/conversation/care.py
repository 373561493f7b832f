"""What an alarm means for its own turn and for the next few."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dialogue_server.conversation.records import Safety, Turn
from dialogue_server.safety.detector import Concern, Detector
from dialogue_server.safety.fixed_words import FixedWords

CAREFUL_TURNS = 5  # for which the robot stays gentle and cheers nothing
SAFETY_OF: dict[Concern | None, Safety] = {
    "overdose": "crisis",
    "crisis": "crisis",
    "emergency": "emergency",
    "assistance": "assistance",
}
# What follows a disclosure can look harmless on its own: "He says it's a game."
_FOLLOW_UPS = {1: "after_crisis", 2: "later_after_crisis"}


@dataclass(frozen=True)
class Care:
    concern: Concern | None = None
    after: Safety | None = None  # the latest crisis or emergency, if it was recent
    turns_since: int = 0
    number_owed: bool = False  # no reply since then has been heard to its end
    retracted: bool = False  # they have said that it was a misunderstanding
    moved_on: bool = False  # this turn is plainly about something else

    @property
    def safety(self) -> Safety | None:
        return SAFETY_OF.get(self.concern)

    @property
    def careful(self) -> bool:
        return bool(self.after or self.safety or self.concern == "doubtful")


def care_for(heard: str, told: Sequence[Turn], detector: Detector, words: FixedWords) -> Care:
    """`told` are the earlier turns in which the person said something."""
    recent = told[-CAREFUL_TURNS:]
    alarms = [n for n, turn in enumerate(recent) if turn.safety in ("crisis", "emergency")]
    since = recent[alarms[-1] :] if alarms else []
    asked = [words["doubtful"][-1] in turn.reply for turn in told]
    answering = bool(asked and asked[-1])
    # A turn that has had its answer is not read again as the start of this one.
    before = told[-1].heard if told and not (told[-1].safety or answering) else ""
    concern = detector.concern(heard, before)
    if concern not in SAFETY_OF and answering and detector.confirms(heard):
        concern = "crisis"
    elif not concern and answering and sum(asked) == 1 and detector.asks_again(heard):
        concern = "doubtful"
    elif concern == "doubtful" and (since or any(asked)):
        concern = None  # they have had the question, or more than a question
    if not since:
        return Care(concern)
    owed = all(turn.interrupted or not turn.reply for turn in since)
    care = Care(concern, since[0].safety, len(since), owed)
    if len(since) > len(_FOLLOW_UPS) and not owed:
        return care  # no fixed words are due, so there is nothing to be let off
    # A turn that took it back was answered by the writer.
    said = [turn.heard for turn in since if turn.writer] + ([] if concern else [heard])
    if any(map(detector.retracts, said)):
        return replace(care, retracted=True)
    return replace(care, moved_on=not concern and detector.moves_on(heard))


def care_after(told: Sequence[Turn]) -> Care:
    """For a turn with no words of the person's, which owes no fixed ones."""
    alarms = [t.safety for t in told[-CAREFUL_TURNS:] if t.safety in ("crisis", "emergency")]
    return Care(after=alarms[-1] if alarms else None)


def safety_words(care: Care) -> str | None:
    """The name of the fixed words that it calls for."""
    after_crisis = care.after == "crisis" and not care.retracted
    if care.concern == "crisis" and after_crisis and care.turns_since == 1:
        return "crisis_again"
    if care.safety:
        return care.concern
    if care.after == "emergency" and care.number_owed and not care.retracted:
        return "emergency"
    follow_ups = _FOLLOW_UPS if after_crisis and not care.moved_on else {}
    return follow_ups.get(care.turns_since, care.concern)
