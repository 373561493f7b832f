"""Walking through a script, from one place where the robot must wait to the next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from dialogue_server.persona.activities.comparisons import comparison
from dialogue_server.persona.activities.script import END, TOTAL, Activity, Step, item_and_test
from dialogue_server.persona.gestures import Gesture
from dialogue_server.text import sentences_of, words_of


@dataclass(frozen=True)
class Passage:
    clauses: tuple[str, ...]  # before any question
    gesture: Gesture | None
    waits_at: int | None  # an `ask`, a `talk` or a `pause`, from 0. None at the end.


def passage(activity: Activity, start: int, values: Mapping[str, float | None]) -> Passage:
    clauses: list[str] = []
    gesture, number = None, start
    while number < len(activity.steps):
        step = activity.steps[number]
        clauses += sentences_of(step.say) if step.say else []
        gesture = cast(Gesture | None, step.gesture) or gesture
        if step.talk and not clauses:
            clauses.append(f"Let's talk about {step.talk.rstrip('.')}.")
        if step.ask or step.talk or step.pause:
            return Passage(tuple(clauses), gesture, number)
        jumps = step.branch and (not step.when or _holds(activity, step.when, values))
        number = _number_of(activity, step.branch or END) if jumps else number + 1
    return Passage(tuple(clauses), gesture, None)


def question(step: Step, again: bool = False) -> tuple[str, ...]:
    """With the answers that it takes, unless it names them itself and is not asked `again`."""
    if not step.ask:
        return ()
    asked, words = tuple(sentences_of(step.ask)), f" {' '.join(words_of(step.ask))} "
    answers = [str(end) for end in step.scale] if step.scale else list(step.scores)
    names_them = all(f" {' '.join(words_of(answer))} " in words for answer in answers)
    if step.kind == "open" or (not again and (names_them or step.kind == "yes_no")):
        return asked
    if step.kind == "yes_no":
        return (*asked, "Is that a yes, or a no?")
    if not step.scale:
        return (*asked, f"Would you say {', '.join(answers[:-1])}, or {answers[-1]}?")
    points = [f"{point} is {label}" for point, label in sorted(step.labels.items())]
    meaning = f", where {', and '.join(filter(None, [', '.join(points[:-1]), *points[-1:]]))}"
    return (*asked, f"Pick a number from {' to '.join(answers)}{meaning if points else ''}.")


def _holds(activity: Activity, when: str, values: Mapping[str, float | None]) -> bool:
    item, test = item_and_test(when)
    if item == TOTAL:
        return comparison(test, {})(sum(value or 0 for value in values.values()))
    return comparison(test, activity.steps[_number_of(activity, item)].scores)(values.get(item))


def _number_of(activity: Activity, name: str) -> int:
    numbers = range(len(activity.steps))
    return next((n for n in numbers if activity.id_of(n) == name), len(numbers))
