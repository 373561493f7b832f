"""Who the robot is in a conversation."""

import hashlib
import re
import unicodedata
from functools import reduce
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from dialogue_server.persona.tools import MOST_TOOLS, Tool
from model_kit.documents import Mistake, unknown, whole_characters

MOST_FACTS, MOST_SENTENCE_CHARACTERS, MOST_INSTRUCTION_CHARACTERS = 1000, 500, 20_000
_DEEPEST = 32  # more than a tool's schema may have
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")


def sound(given: Any, depth: int = 0) -> Any:
    """With no control character or lone surrogate in any text, which JSON and YAML can spell."""
    if isinstance(given, str):
        whole = unicodedata.normalize("NFC", whole_characters(given))
        return _CONTROLS.sub(" ", whole.replace("\r\n", "\n"))
    if isinstance(given, dict) and depth < _DEEPEST:
        return {sound(key): sound(value, depth + 1) for key, value in given.items()}
    if isinstance(given, list | tuple) and depth < _DEEPEST:
        return [sound(item, depth + 1) for item in given]
    return given


def _one_line(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    return " ".join((given if given.isascii() and given.isprintable() else sound(given)).split())


ONE_LINE = BeforeValidator(_one_line)
_Name = Annotated[str, StringConstraints(min_length=1, max_length=40), ONE_LINE]
Sentence = Annotated[
    str, StringConstraints(min_length=1, max_length=MOST_SENTENCE_CHARACTERS), ONE_LINE
]


class Persona(BaseModel):
    """Nothing in it can switch off safety, or let the robot claim to be human."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: _Name | None = None
    role: Sentence | None = Field(default=None, description="As in: a companion at Elm House.")
    audience: Sentence | None = Field(default=None, description="As in: children of 6 to 10.")
    instructions: str | None = Field(default=None, max_length=MOST_INSTRUCTION_CHARACTERS)
    facts: tuple[Sentence, ...] = Field(default=(), max_length=MOST_FACTS)
    greeting: Sentence | None = None
    goodbye: Sentence | None = None
    tools: tuple[Tool, ...] = Field(default=(), max_length=MOST_TOOLS)
    minutes: float | None = Field(
        default=None, gt=0, le=1440, description="After which the robot closes the conversation."
    )

    @model_validator(mode="before")
    @classmethod
    def _is_sound(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict):
            raise Mistake(f"write `key: value` pairs here, from {', '.join(cls.model_fields)}")
        for key in given:
            if key not in cls.model_fields:
                raise unknown("key", name := sound(str(key))[:40], cls.model_fields, name)
        return given | {key: sound(given[key]) for key in ("instructions", "tools") if key in given}

    def digest(self) -> str:
        """Names it in the records without its text."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:16]

    def under(self, other: "Persona | None") -> Self:
        """What the `other` sets replaces ours, except that facts and tools are added."""
        if not other:
            return self
        tools = {tool.function.name: tool for tool in (*self.tools, *other.tools)}
        added = {
            "facts": tuple(dict.fromkeys((*self.facts, *other.facts)))[-MOST_FACTS:],
            "tools": tuple(tools.values())[-MOST_TOOLS:],
        }
        return self.model_copy(update={name: value for name, value in other if value} | added)


NO_PERSONA = Persona()


def layered(*personas: Persona | None) -> Persona | None:
    """Each under the next."""
    given = [persona for persona in personas if persona]
    return reduce(Persona.under, given) if given else None
