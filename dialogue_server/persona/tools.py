"""Functions that a caller declares, the writer's calls to them, and the caller's answers."""

import json
import uuid
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

MOST_TOOLS, MOST_RESULT_CHARACTERS = 64, 20_000
_MOST_SCHEMA_CHARACTERS, _MOST_SCHEMA_DEPTH = 20_000, 16


class Function(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")
    description: str | None = Field(default=None, max_length=4000)
    parameters: dict[str, Any] | None = Field(default=None, description="A JSON Schema.")
    strict: bool | None = Field(default=None, description="Taken, and changes nothing.")

    @property
    def purpose(self) -> str:
        return self.description or self.name.replace("_", " ")

    @field_validator("parameters")
    @classmethod
    def _is_small(cls, schema: dict[str, Any] | None) -> dict[str, Any] | None:
        level: list[Any] = [schema]
        for _ in range(_MOST_SCHEMA_DEPTH):
            nested = (v.values() if isinstance(v, dict) else v for v in level if _is_nested(v))
            level = [value for values in nested for value in values]
        if level or len(json.dumps(schema, default=str)) > _MOST_SCHEMA_CHARACTERS:
            raise ValueError(
                f"keep it within {_MOST_SCHEMA_DEPTH} levels and "
                f"{_MOST_SCHEMA_CHARACTERS:,} characters"
            )
        return schema


class Tool(BaseModel):
    """As in OpenAI's Chat Completions."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    type: Literal["function"] = "function"
    function: Function


class ToolCall(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str = Field(default_factory=lambda: f"call_{uuid.uuid4().hex[:24]}")
    name: str
    arguments: str = Field(description="A JSON object, as text.")


class ToolResult(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str = Field(max_length=200, description="The call's.")
    content: str | None = Field(
        max_length=MOST_RESULT_CHARACTERS, description="Null if it failed or timed out."
    )


def _is_nested(value: object) -> bool:
    return isinstance(value, dict | list)
