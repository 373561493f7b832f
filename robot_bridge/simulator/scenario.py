"""Conversations written as YAML. docs/simulator.md gives the format."""

import glob
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from model_kit.documents import Document, Mistake, OneOrMore, Section, one_of
from robot_bridge.profile import SHIPPED
from robot_bridge.profiles.schema import load_profile
from robot_bridge.simulator.expectation import Expectation, Pieces
from robot_bridge.simulator.traits import Traits

DEMO = Path(__file__).with_name("demo.yaml")
SCENARIOS = Path(__file__).with_name("scenarios")
MISHAPS = (
    "audio_buffer_changes",
    "audio_rate_changes",
    "audio_stalls",
    "boot_finishes",
    "bridge_crashes",
    "bridge_stops",
    "life_changes",
    "pushed",
    "robot_link_drops",
    "robot_link_freezes",
    "safeguard",
    "server_link_drops",
    "server_link_freezes",
    "server_restarts",
)
_SPEECH = ("say", "audio", "corpus")
_ACTIONS = (*_SPEECH, "type", "hum", "touch", "arrives", "leaves", "fans", "pause", "fault")

Seconds = Annotated[float, Field(ge=0, le=3600)]


class Step(Section):
    say: str | None = Field(default=None, min_length=1)
    audio: Path | None = None
    corpus: Path | None = None  # in the corpora's folder, with no suffix: copies differ in format
    type: str | None = Field(default=None, min_length=1)
    hum: float | None = Field(default=None, ge=0.1, le=5)
    touch: Literal["head"] | None = None
    arrives: int | None = Field(default=None, ge=0, le=1_000_000)
    leaves: int | None = Field(default=None, ge=0, le=1_000_000)
    fans: float | None = Field(default=None, ge=0, le=0.5)
    pause: Seconds | None = None
    fault: Annotated[str, one_of("fault", MISHAPS)] | None = None

    volume: float = Field(default=1, ge=0, le=4)
    seconds: Seconds = 0  # for which a fault lasts
    during: Literal["step", "reply"] | None = None
    after: Seconds = 0
    expect: Expectation = Expectation()

    @model_validator(mode="after")
    def _has_one_action(self) -> Self:
        if sum(getattr(self, name) is not None for name in _ACTIONS) != 1:
            names = ", ".join(f"`{name}`" for name in _ACTIONS[:-1])
            raise Mistake(f"give either {names} or `{_ACTIONS[-1]}`, and one to a step")
        if self.after and not self.during:
            raise Mistake("add `during: step` or `during: reply`, from which it counts", "after")
        if self.seconds and not self.fault:
            raise Mistake("only a fault has `seconds`: use `pause` to wait", "seconds")
        if self.expect.is_about_a_turn and not self.turns:
            raise Mistake("this step makes no turn: expect only what the robot does", "expect")
        return self

    @property
    def is_speech(self) -> bool:
        return any(getattr(self, name) for name in _SPEECH)

    @property
    def turns(self) -> int:
        """How many it should make."""
        usual = int(self.is_speech or bool(self.type))
        return usual if self.expect.turns is None else self.expect.turns

    def __str__(self) -> str:
        name = next(name for name in _ACTIONS if getattr(self, name) is not None)
        return f"{name}: {getattr(self, name)}"


class Scenario(Section):
    about: str = ""
    robot: Traits = Traits()
    profile: str = "default"
    flags: OneOrMore[str] = []
    gives_up: Pieces = []  # what the bridge prints as it refuses to start
    steps: list[Step] = []
    turns: list[Step] = []  # another name for the steps

    @model_validator(mode="after")
    def _has_steps(self) -> Self:
        name = "turns" if self.turns else "steps"
        if [bool(self.steps), bool(self.turns), bool(self.gives_up)].count(True) != 1:
            raise Mistake("give either a list of `steps`, such as `- say: Hello`, or `gives_up`")
        self.steps = self.turns = self.steps or self.turns
        if self.steps and self.steps[0].during:
            raise Mistake("the first step has nothing to overlap: remove it", name, 0, "during")
        return self

    @property
    def restarts_server(self) -> bool:
        return any(step.fault == "server_restarts" for step in self.steps)

    def compiled_profile(self) -> dict[str, Any]:
        return load_profile(self.profile)


def load_scenario(path: Path, data: Path = Path("data")) -> Scenario:
    document = Document(path)
    scenario = document.validated(Scenario, document.content)
    if scenario.profile not in SHIPPED:
        scenario.profile = str(path.parent / _portable(Path(scenario.profile)))
        if not Path(scenario.profile).is_file():
            raise document.complaint(["profile"], f"use {', '.join(SHIPPED)} or a file beside this")
    scenario.compiled_profile()
    for step in scenario.steps:
        if step.audio:
            step.audio = path.parent / _portable(step.audio)
        elif step.corpus:
            stem = data / _portable(step.corpus)
            step.audio = next(stem.parent.glob(f"{glob.escape(stem.name)}.*"), stem)
    return scenario


def _portable(path: Path) -> Path:
    return Path(str(path).replace("\\", "/")).expanduser()
