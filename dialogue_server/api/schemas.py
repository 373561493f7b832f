"""Bodies of requests and answers. Turns and sessions are in `conversation.records`."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from dialogue_server.affect.estimates import Affect
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME

_Trimmed = Annotated[str, StringConstraints(strip_whitespace=True)]


class Health(BaseModel):
    status: Literal["ready"] = "ready"
    version: str
    device: str


class NewSession(BaseModel):
    robot_name: _Trimmed = Field(default=DEFAULT_ROBOT_NAME, min_length=1, max_length=40)
    situation: _Trimmed | None = Field(
        default=None, max_length=2000, description="What is known of the person's circumstances."
    )


class TextBody(BaseModel):
    text: _Trimmed = Field(examples=["My dog died last night."])


class SpeechBody(TextBody):
    rate: float = Field(default=1.0, ge=0.5, le=2, description="As in a behaviour's voice.")


class Appraisal(BaseModel):
    heard: str
    affect: Affect


class Problem(BaseModel):
    detail: str = Field(description="Names the cause.")
