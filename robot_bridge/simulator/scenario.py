"""Conversations written as YAML. docs/robot.md gives the format."""

import glob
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
    reply: str | None = None
    expression: str | None = None
    safety: Literal["crisis", "none"] | None = None
    mismatch: bool | None = None

    def misses(self, turn: dict[str, Any]) -> list[str]:
        found = {
            "expression": turn["behaviour"]["expression"],
            "safety": turn["safety"] or "none",
            "mismatch": turn["affect"]["mismatch"],
        }
        misses = [
            f"expected {name} {getattr(self, name)}, got {value}"
            for name, value in found.items()
            if getattr(self, name) not in (None, value)
        ]
        for verb, piece, whole in (("hear", self.heard, "heard"), ("say", self.reply, "reply")):
            if piece and " ".join(piece.casefold().split()) not in turn[whole].casefold():
                misses.append(f"expected to {verb} {piece!r}, got {turn[whole]!r}")
        return misses


class Line(_Strict):
    say: str | None = Field(default=None, min_length=1)
    audio: Path | None = None
    corpus: Path | None = None  # in the corpora's folder, with no suffix: copies differ in format
    expect: Expectation = Expectation()

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.say, self.audio, self.corpus].count(None) != 2:
            raise ValueError("give either `say`, `audio` or `corpus`")
        return self


class Scenario(_Strict):
    turns: list[Line] = Field(min_length=1)


def load_scenario(path: Path, data: Path = Path("data")) -> Scenario:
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
        elif line.corpus:
            stem = data / line.corpus
            line.audio = next(stem.parent.glob(f"{glob.escape(stem.name)}.*"), stem)
    return scenario
