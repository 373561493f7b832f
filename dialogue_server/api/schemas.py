"""Bodies of requests and answers. Turns and sessions are in `conversation.records`."""

from typing import Annotated, Any, Literal, Self

from fastapi import Path
from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    StringConstraints,
    model_validator,
)

from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.conversation.records import Session
from dialogue_server.persona.activities.library import activity_of
from dialogue_server.persona.activities.script import Activity
from dialogue_server.persona.persona import NO_PERSONA, Persona
from dialogue_server.persona.tools import MOST_TOOLS, Tool, ToolResult
from dialogue_server.store.body import Body

_Trimmed = Annotated[str, StringConstraints(strip_whitespace=True)]
TurnIndex = Annotated[int, Path(ge=1, le=10**9)]


class Health(BaseModel):
    status: Literal["ready"] = "ready"
    version: str
    device: str


def _shipped(given: Any) -> Any:
    """A name alone stands for that activity's script."""
    name = given["name"] if isinstance(given, dict) and [*given] == ["name"] else given
    return activity_of(name) if isinstance(name, str) else given


AnyActivity = Annotated[
    Activity,
    BeforeValidator(_shipped, json_schema_input_type=Activity | dict[Literal["name"], str] | str),
]


class Equipment(Body):
    """What a robot brings to a conversation."""

    persona: Persona | None = Field(default=None, description="Laid over the server's.")
    activity: AnyActivity | None = Field(
        default=None, description="A name or a script. It begins at the person's first turn."
    )
    profile: _Trimmed | None = Field(
        default=None, pattern=r"^[\w. -]{1,80}$", description="The robot's own, for the record."
    )


class NewSession(Equipment):
    robot_name: _Trimmed = Field(default=DEFAULT_ROBOT_NAME, min_length=1, max_length=40)
    situation: _Trimmed | None = Field(
        default=None, max_length=2000, description="What is known of the person's circumstances."
    )
    participant: str | None = Field(default=None, min_length=1, description="A study's pseudonym.")
    condition: str | None = Field(default=None, description="In place of the participant's own.")
    tools: list[Tool] = Field(default=[], max_length=MOST_TOOLS, description="Join the persona's.")
    mode: Literal["automatic", "caller"] = Field(
        default="automatic", description="In caller, you write the replies."
    )

    @property
    def whole_persona(self) -> Persona | None:
        persona = (self.persona or NO_PERSONA).under(Persona(tools=tuple(self.tools)))
        return None if persona == NO_PERSONA else persona

    @model_validator(mode="after")
    def _has_participant_for_condition(self) -> Self:
        if self.condition and not self.participant:
            raise ValueError("a `condition` needs a `participant`")
        return self


class SessionView(Session):
    introduction: str | None = Field(description="The persona's greeting, for a robot to say.")


class Assignment(Body):
    participant: str
    condition: str | None = Field(default=None, description="In place of the participant's own.")


class ResultsBody(Body):
    results: list[ToolResult] = Field(min_length=1, max_length=MOST_TOOLS)


class TextBody(Body):
    text: _Trimmed = Field(examples=["My dog died last night."])


class SpeechBody(TextBody):
    """A behaviour's `voice` fits beside the text."""

    rate: float = Field(default=1.0, ge=0.5, le=2)
    pitch: float = Field(default=1.0, ge=0.5, le=2)
    volume: float = Field(default=1.0, ge=0, le=2)


class Problem(BaseModel):
    detail: str = Field(description="Names the cause.")
