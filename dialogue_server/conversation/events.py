"""The messages of the stream. docs/stream.md gives their order."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from dialogue_server.affect.estimates import Affect
from dialogue_server.conversation.behaviour import Behaviour
from dialogue_server.conversation.records import Turn
from dialogue_server.persona.tools import MOST_TOOLS, ToolCall, ToolResult


class Text(BaseModel):
    type: Literal["text"] = "text"
    text: str
    source: Literal["typed", "recogniser"] = "typed"


class Speaking(BaseModel):
    type: Literal["speaking"] = "speaking"
    turn: int | None = None  # the latest, if left out
    clause: int = Field(ge=0)
    state: Literal["started", "finished"]


class Interrupt(BaseModel):
    type: Literal["interrupt"] = "interrupt"


class ToolResults(BaseModel):
    type: Literal["tool_results"] = "tool_results"
    results: list[ToolResult] = Field(min_length=1, max_length=MOST_TOOLS)


Up = Annotated[Text | Speaking | Interrupt | ToolResults, Field(discriminator="type")]


class SpeechStarted(BaseModel):
    type: Literal["speech_started"] = "speech_started"


class Heard(BaseModel):
    type: Literal["heard"] = "heard"
    text: str


class Felt(BaseModel):
    type: Literal["affect"] = "affect"
    affect: Affect


class Say(BaseModel):
    type: Literal["say"] = "say"
    turn: int
    clause: int
    text: str
    behaviour: Behaviour


class Stop(BaseModel):
    type: Literal["stop"] = "stop"


class Hold(BaseModel):
    type: Literal["hold"] = "hold"


class Resume(BaseModel):
    type: Literal["resume"] = "resume"


class Cue(BaseModel):
    type: Literal["cue"] = "cue"
    cue: Literal["nod", "thinking"]


class Express(BaseModel):
    type: Literal["express"] = "express"
    behaviour: Behaviour


class ToolCalls(BaseModel):
    type: Literal["tool_calls"] = "tool_calls"
    turn: int
    calls: list[ToolCall]


class Role(BaseModel):
    type: Literal["role"] = "role"
    introduction: str | None
    profile: str | None


class Proposed(BaseModel):
    """For the operator, and never sent to the robot. The reply is the turn's `draft`."""

    type: Literal["proposed"] = "proposed"
    turn: Turn


class TurnDone(BaseModel):
    type: Literal["turn"] = "turn"
    turn: Turn


class Error(BaseModel):
    type: Literal["error"] = "error"
    detail: str


_Progress = SpeechStarted | Heard | Felt | Proposed | TurnDone | Error
Down = _Progress | Say | Stop | Hold | Resume | Cue | Express | ToolCalls | Role
