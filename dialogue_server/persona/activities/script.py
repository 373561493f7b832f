"""An activity as a lab writes it. docs/activities.md explains each key."""

import hashlib
import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from dialogue_server.persona.activities.comparisons import comparison
from dialogue_server.persona.gestures import Gesture
from dialogue_server.text import words_of
from model_kit.documents import Mistake, Section, one_of, unknown

END, TOTAL, NEVER = "end", "total", "never"
MOST_STEPS, MOST_CHOICES = 200, 12

AnswerKind = Literal["scale", "choice", "yes_no", "open"]
# Each kind of step, with the other keys that it takes.
_KEYS = {
    "say": (),
    "ask": ("scale", "labels", "choices", "grave", "alarm"),
    "talk": ("turns", "minutes"),
    "pause": (),
    "gesture": (),
    "branch": ("when",),
}


def _plain(name: str) -> str:
    """Safe in an address and in a spreadsheet's cell."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", name):
        raise Mistake("start with a letter, and use at most 40 of A-Z, a-z, 0-9, - and _")
    return name


def _spoken(text: str) -> str:
    if not words_of(text):
        raise Mistake("write the words here")
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


Name = Annotated[str, AfterValidator(_plain)]
_Words = Annotated[str, StringConstraints(max_length=1000), AfterValidator(_spoken)]
_Label = Annotated[str, StringConstraints(max_length=100), AfterValidator(_spoken)]
_Test = Annotated[str, StringConstraints(max_length=200)]
_Point = Annotated[int, Field(ge=0, le=100)]


class _Part(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True, frozen=True)


class Choice(_Part):
    label: _Label
    score: float = Field(ge=-1e6, le=1e6)


class Step(_Part):
    id: Name | None = Field(default=None, description="For the export, and for branches.")
    say: _Words | None = None
    ask: _Words | None = Field(default=None, description="Open, unless it has a scale or choices.")
    scale: tuple[_Point, _Point] | None = None
    labels: dict[_Point, _Label] = Field(default={}, max_length=MOST_CHOICES)
    choices: list[Choice] = Field(
        default=[],
        max_length=MOST_CHOICES,
        description="Also labels alone, which score from 0, or each label with its score.",
    )
    grave: _Test | None = Field(default=None, description="Answers that get a kind word.")
    alarm: _Test | None = Field(default=None, description="Answers that are a crisis, or never.")
    talk: _Words | None = Field(default=None, description="A topic, as in: your school days.")
    turns: int | None = Field(default=None, ge=1, le=1000)
    minutes: float | None = Field(default=None, gt=0, le=120)
    pause: float | None = Field(default=None, gt=0, le=300, description="Seconds.")
    gesture: Annotated[str, one_of("gesture", get_args(Gesture))] | None = None
    branch: Name | None = Field(default=None, description="A later step's id, or end.")
    when: _Test | None = Field(default=None, description="As in: mood at most 3.")

    @field_validator("scale", mode="before")
    @classmethod
    def _has_two_ends(cls, given: Any) -> Any:
        if isinstance(given, str) and (found := re.fullmatch(r"(\d+) ?(?:to|-) ?(\d+)", given)):
            return found.groups()
        if given is not None and not (isinstance(given, list | tuple) and len(given) == 2):
            raise Mistake("give the lowest and the highest answer, as in [0, 10]")
        return given

    @field_validator("choices", mode="before")
    @classmethod
    def _with_scores(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return [{"label": _label(label), "score": score} for label, score in given.items()]
        if not isinstance(given, list):
            raise Mistake("give a list, as in [never, sometimes, often]")
        if any(isinstance(choice, dict | Choice) for choice in given):
            return given
        labels = [_label(label) for label in given]
        if all(re.fullmatch(r"[0-9]{1,6}", str(label)) for label in labels):
            return [{"label": label, "score": label} for label in labels]
        yes_first = [str(label).casefold() for label in labels] == ["yes", "no"]
        scores = [1, 0] if yes_first else range(len(labels))
        return [{"label": a, "score": b} for a, b in zip(labels, scores, strict=True)]

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = [key for key, value in self if value not in (None, [], {}) and key != "id"]
        kinds = [key for key in given if key in _KEYS]
        if len(kinds) != 1:
            fix = "begin each with a dash" if kinds else "add one"
            raise Mistake(f"a step has one of {', '.join(_KEYS)}: {fix}", *kinds[1:2])
        for key in set(given) - {*kinds, *_KEYS[kinds[0]]}:
            owner = next(kind for kind, keys in _KEYS.items() if key in keys)
            raise Mistake(f"`{key}` goes with `{owner}`: move it to such a step", key)
        if self.ask:
            self._check_answers()
        return self

    def _check_answers(self) -> None:
        if self.scale and self.choices:
            raise Mistake("keep either `scale` or `choices`", "choices")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise Mistake("put the lowest answer first, as in [0, 10]", "scale")
        if any(not self.scale or not self.scale[0] <= n <= self.scale[1] for n in self.labels):
            raise Mistake("`labels` name the points of a `scale`: give one that has them", "labels")
        if len({*map(words_of, self.labels.values())}) < len(self.labels):
            raise Mistake("give each point different words, or none", "labels")
        distinct = {words_of(choice.label) for choice in self.choices}
        if self.choices and len(distinct) < max(len(self.choices), 2):
            raise Mistake("give two or more choices, each in different words", "choices")
        for key, test in (("grave", self.grave), ("alarm", self.alarm)):
            if test and test != NEVER:
                _checked(test, self.scores, key)

    @property
    def kind(self) -> AnswerKind:
        if sorted(choice.label.casefold() for choice in self.choices) == ["no", "yes"]:
            return "yes_no"
        return "scale" if self.scale else "choice" if self.choices else "open"

    @property
    def scores(self) -> dict[str, float]:
        """Of each answer that has a label."""
        points = {label: float(point) for point, label in sorted(self.labels.items())}
        return points or {choice.label: choice.score for choice in self.choices}


class Activity(_Part):
    name: Name = "activity"
    description: _Words | None = None
    steps: list[Step] = Field(min_length=1, max_length=MOST_STEPS)

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        ids = [self.id_of(number) for number in range(len(self.steps))]
        for number, step in enumerate(self.steps):
            if ids[number] in (END, TOTAL, *ids[:number]):
                raise Mistake(f"`{ids[number]}` is taken: choose another", "steps", number, "id")
            if step.branch:
                self._check_branch(number, ids)
        if not any(step.say or step.ask or step.talk for step in self.steps):
            raise Mistake("add a step with `say`, `ask` or `talk`", "steps")
        return self

    def _check_branch(self, number: int, ids: list[str]) -> None:
        step, here = self.steps[number], ("steps", number)
        if step.branch in ids[: number + 1]:
            raise Mistake("a branch only goes forwards: write the steps again", *here, "branch")
        later = [s.id for s in self.steps[number + 1 :] if s.id]
        if step.branch not in (*later, END):
            raise unknown("step", step.branch or "", [*later, END], *here, "branch")
        if step.when:
            item, test = item_and_test(step.when)
            asked = {i: s.scores for i, s in zip(ids[:number], self.steps, strict=False) if s.ask}
            if item not in (*asked, TOTAL):
                raise unknown("earlier question", item, [*asked, TOTAL], *here, "when")
            _checked(test, asked.get(item, {}), *here, "when")

    def id_of(self, number: int) -> str:
        return self.steps[number].id or f"step-{number + 1}"

    @property
    def version(self) -> str:
        """It changes with any word or score."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:12]


def item_and_test(when: str) -> tuple[str, str]:
    item, test = re.split(r"(?![\w-])", when.strip(), maxsplit=1)
    return item, test


def _label(given: object) -> object:
    """Most YAML readers, though not ours, make true and false of yes and no."""
    return ("yes" if given else "no") if isinstance(given, bool) else given


def _checked(test: str, scores: dict[str, float], *below: str | int) -> None:
    try:
        comparison(test, scores)
    except Mistake as mistake:
        raise Mistake(str(mistake), *below) from None
