"""Running an activity, a turn at a time. All its state is in the turns, and nothing here stores."""

from dataclasses import replace
from datetime import timedelta
from itertools import takewhile
from typing import Any, Self

from dialogue_server.causality.concepts import content_words
from dialogue_server.conversation.directing.direction import Direction, Moment
from dialogue_server.conversation.directing.honesty import disclaimed, without_claims
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.persona.activities.comparisons import comparison
from dialogue_server.persona.activities.library import activity_of
from dialogue_server.persona.activities.progress import Progress, Score, State
from dialogue_server.persona.activities.script import NEVER, Activity, Step
from dialogue_server.persona.activities.steps import passage, question
from dialogue_server.persona.pronouns import as_admission
from dialogue_server.safety.detector import CRISES

SORRY, NOT_UNDERSTOOD = "I'm sorry to hear that.", "Sorry, I didn't quite get that."
LEFT, STOPPED = "Let's leave that one.", "All right, we'll stop there."
_THANKS = ("Thank you.", "All right.", "Thanks.")
_TALK_TURNS = 4  # where a script gives neither turns nor minutes
_OWN_WORDS = 2  # of content, beyond the question's: "never lonely" is no complaint


def script_in(session: Session) -> Activity | None:
    given = session.condition and session.condition.activity
    return session.activity or (activity_of(given) if given else None)


def is_still_to_begin(session: Session) -> bool:
    """A conversation so long that its first turns are out of sight has had its chance."""
    turns = session.turns
    return not any(turn.activity for turn in turns) and (not turns or turns[0].index == 1)


def begun(engine: Engine, moment: Moment, activity: Activity) -> Direction:
    start = Progress(name=activity.name, version=activity.version, step=1, state="pausing")
    return Run(engine, moment, activity, start).from_step(0)


class Run:
    """An activity under way, at one turn."""

    def __init__(self, engine: Engine, moment: Moment, activity: Activity, at: Progress) -> None:
        self._engine, self._moment, self._activity, self.at = engine, moment, activity, at
        self.step = activity.steps[at.step - 1]
        here = takewhile(self._is_here, reversed(moment.turns))
        self._askings = [turn for turn in here if self._puts_question(turn)]
        self._reasked = any(turn.activity and turn.activity.reasked for turn in self._askings)

    @classmethod
    def under_way(cls, engine: Engine, moment: Moment) -> Self | None:
        at = next((turn.activity for turn in reversed(moment.turns) if turn.activity), None)
        if not (at and at.is_running and (activity := script_in(moment.session))):
            return None
        return cls(engine, moment, activity, at) if activity.version == at.version else None

    @property
    def awaits_answer(self) -> bool:
        """Only if they heard the question, and nothing else has been said since."""
        return bool(self._askings)

    def stopped(self) -> Progress:
        return self.at.model_copy(update={"state": "stopped", "pause": None})

    def after(self, aside: Direction) -> Direction:
        """Pick up the thread once a command has been obeyed."""
        at = self.at.model_copy(update={"reasked": self._reasked})
        asked = self._question(self.step, again=aside.command == "repeat")
        return replace(aside, clauses=aside.clauses + asked, activity=at)

    def skipped(self) -> Direction:
        return self._settled(("All right.",), self._score("skipped") if self.step.ask else None)

    def went_on(self) -> Direction:
        if self.step.ask:
            return self._answered()
        if self.step.talk:
            return self._talked()
        if self._is_grave():  # an exercise is no answer to "I feel dizzy"
            return self._kindly(Direction((SORRY, "Let's stop there."), activity=self.stopped()))
        return self.from_step(self.at.step)

    def from_step(self, number: int, values: dict[str, float | None] | None = None) -> Direction:
        values = self.at.values if values is None else values
        ahead = passage(self._activity, number, values)
        clauses = without_claims(self._engine.screen, ahead.clauses)
        changes: dict[str, Any] = {"values": values, "reasked": False, "turns": 0}
        changes |= {"state": "done", "pause": None, "until": None}
        if ahead.waits_at is not None:
            step = self._activity.steps[ahead.waits_at]
            clauses += self._question(step)
            state: State = "asking" if step.ask else "talking" if step.talk else "pausing"
            until = step.minutes and self._moment.now + timedelta(minutes=step.minutes)
            changes |= {"step": ahead.waits_at + 1, "state": state}
            changes |= {"pause": step.pause, "until": until}
        at = self.at.model_copy(update=changes)
        return Direction(
            clauses, scripted=True, expression="attentive", gesture=ahead.gesture, activity=at
        )

    def _question(self, step: Step, again: bool = False) -> tuple[str, ...]:
        return disclaimed(self._engine.screen, question(step, again))

    def _answered(self) -> Direction:
        step, moment = self.step, self._moment
        if not self.awaits_answer:
            return self._asked_again("Let's go back to my question.", reasked=False)
        if step.kind == "open" and not moment.misheard:
            return self._acknowledged(self._score("answered"))
        answer = None if moment.misheard else self._engine.understanding.answer(moment.heard, step)
        value = step.scores[answer] if isinstance(answer, str) else answer
        label = (
            answer if isinstance(answer, str) else step.labels.get(-1 if answer is None else answer)
        )
        score = self._score("unclear" if value is None else "answered", value, label)
        if value is not None:
            return self._acknowledged(score)
        # After a question on self-harm, they may not stay to answer a second time.
        if moment.heard and (self._reasked or self._asks_of_crisis()) and self._is_crisis(score):
            return self._alarmed(score)
        if not self._reasked:
            return self._asked_again(NOT_UNDERSTOOD, reasked=True)
        left = self._settled((SORRY, LEFT) if self._is_grave() else (LEFT,), score)
        return self._kindly(left) if self._is_grave() else left

    def _talked(self) -> Direction:
        step, at = self.step, self.at
        turns = at.turns + bool(not self._moment.misheard)
        most = step.turns or (None if step.minutes else _TALK_TURNS)
        if (most and turns >= most) or (at.until and self._moment.now >= at.until):
            onward = self.from_step(at.step)
            return replace(onward, scripted=False, writer_leads=True, expression=None)
        topic = (
            f'You proposed to talk about "{step.talk}". Respond to what they say, and ask one '
            "gentle question that keeps to that topic."
        )
        return Direction(for_writer=topic, activity=at.model_copy(update={"turns": turns}))

    def _asked_again(self, lead: str, reasked: bool) -> Direction:
        at = self.at.model_copy(update={"reasked": reasked})
        clauses = (SORRY if self._is_grave() else lead, *self._question(self.step, again=reasked))
        again = Direction(clauses, expression="attentive", activity=at)
        return self._kindly(again) if self._is_grave() else again

    def _acknowledged(self, score: Score) -> Direction:
        if self._is_crisis(score):
            return self._alarmed(score)
        test = self.step.grave
        grave = test != NEVER and test and comparison(test, self.step.scores)(score.value)
        if (grave and self._moment.session.switches.empathy) or self._is_grave():
            return self._kindly(self._settled((SORRY,), score))
        return self._settled((_THANKS[len(self.at.values) % len(_THANKS)],), score)

    def _alarmed(self, score: Score) -> Direction:
        return Direction(is_crisis=True, activity=self.stopped(), score=score)

    def _settled(self, words: tuple[str, ...], score: Score | None) -> Direction:
        values = self.at.values | ({score.item: score.value} if score else {})
        onward = self.from_step(self.at.step, values)
        return replace(onward, clauses=words + onward.clauses, score=score)

    def _kindly(self, direction: Direction) -> Direction:
        """No script's gesture cheers meanwhile."""
        return replace(direction, expression="gentle", gesture=None)

    def _score(self, status: Any, value: float | None = None, label: str | None = None) -> Score:
        return Score(
            activity=self.at.name,
            version=self.at.version,
            item=self._activity.id_of(self.at.step - 1),
            question=self.step.ask or "",
            kind=self.step.kind,
            status=status,
            value=value,
            label=label,
            reasked=self._reasked,
        )

    def _is_grave(self) -> bool:
        """By their own words, which a study's neutral condition does not answer."""
        moment, asked = self._moment, " ".join([self.step.ask or "", *self.step.scores])
        own = {*content_words(moment.heard)} - {*content_words(asked)}
        enough = _OWN_WORDS if self.step.ask else 1
        return moment.low and moment.session.switches.empathy and len(own) >= enough

    def _is_crisis(self, score: Score) -> bool:
        """ "Most days" is harmless alone, and not after "Do you think of ending your life?"."""
        step, detector = self.step, self._engine.detector
        if step.alarm and (step.alarm == NEVER or score.value is not None):
            return step.alarm != NEVER and comparison(step.alarm, step.scores)(score.value)
        if not (step.alarm or self._asks_of_crisis()):
            return False
        if score.value is None:
            return detector.confirms(self._moment.heard)
        if step.kind == "yes_no":
            return (score.label or "").casefold() == "yes"
        return score.value > (step.scale[0] if step.scale else min(step.scores.values()))

    def _asks_of_crisis(self) -> bool:
        return self._engine.detector.concern(as_admission(self.step.ask or ""), "") in CRISES

    def _is_here(self, turn: Turn) -> bool:
        at = turn.activity
        same = at and (at.version, at.step, at.state) == (self.at.version, self.at.step, "asking")
        return bool(same) and turn.author != "operator"

    def _puts_question(self, turn: Turn) -> bool:
        asked = question(self.step)
        first = next((clause for clause in asked if clause.endswith("?")), asked[0])
        return first in turn.reply if turn.interrupted else bool(turn.reply)
