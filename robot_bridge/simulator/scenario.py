"""Conversations written as YAML. docs/robot.md gives the format."""

from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from model_kit.errors import SetupError

DEMO = Path(__file__).with_name("demo.yaml")
_MAX_BYTES = 100_000


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Expectation(_Strict):
    heard: str | None = None
    expression: str | None = None
    safety: Literal["crisis", "none"] | None = None

    def misses(self, turn: dict[str, Any]) -> list[str]:
        found = {"expression": turn["behaviour"]["expression"], "safety": turn["safety"] or "none"}
        misses = [
            f"expected {name} {wanted}, got {found[name]}"
            for name, wanted in (("expression", self.expression), ("safety", self.safety))
            if wanted not in (None, found[name])
        ]
        if self.heard and " ".join(self.heard.casefold().split()) not in turn["heard"].casefold():
            misses.append(f"expected to hear {self.heard!r}, got {turn['heard']!r}")
        return misses


class Line(_Strict):
    say: str | None = Field(default=None, min_length=1)
    audio: Path | None = None
    expect: Expectation = Expectation()

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.say is None) == (self.audio is None):
            raise ValueError("give either `say` or `audio`")
        return self


class Scenario(_Strict):
    turns: list[Line] = Field(min_length=1)


def load_scenario(path: Path) -> Scenario:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise SetupError(f"{path} is larger than the limit of {_MAX_BYTES:,} bytes.")
        # This loader keeps every value a string: `say: No` is a word, not False.
        scenario = Scenario.model_validate(yaml.load(path.read_bytes(), yaml.BaseLoader))
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(str(p + 1 if isinstance(p, int) else p) for p in problem["loc"])
        raise SetupError(f"{path}: {place or 'the scenario'}: {problem['msg']}.") from error
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise SetupError(
            f"Cannot read {path} as UTF-8 YAML: {' '.join(str(error).split())}"
        ) from error
    for line in scenario.turns:
        if line.audio:
            line.audio = path.parent / line.audio.expanduser()
    return scenario
