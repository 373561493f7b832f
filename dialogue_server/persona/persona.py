"""Who the robot is in a conversation."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from dialogue_server.persona.tools import MOST_TOOLS, Tool

MOST_FACTS, MOST_INSTRUCTION_CHARACTERS = 1000, 20_000

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


class Persona(BaseModel):
    """Nothing in it can switch off safety, or let the robot claim to be human."""

    model_config = ConfigDict(extra="forbid", frozen=True)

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
