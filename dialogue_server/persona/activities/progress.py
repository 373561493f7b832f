"""What a turn records of an activity."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from dialogue_server.persona.activities.script import AnswerKind

State = Literal["asking", "talking", "pausing", "done", "stopped"]


class Progress(BaseModel):
    """Where an activity stands after a turn. It is all the state that one has."""

    model_config = ConfigDict(frozen=True)

    name: str
    version: str = Field(description="A digest of the script.")
    step: int = Field(description="Counts from 1.")
    state: State
    pause: float | None = Field(default=None, description="Seconds, once the reply is spoken.")
    reasked: bool = False
    turns: int = Field(default=0, description="Of free talk, so far.")
    until: datetime | None = Field(default=None, description="When the free talk's time is up.")
    values: dict[str, float | None] = Field(default={}, description="Each item's, so far.")

    @property
    def is_running(self) -> bool:
        return self.state not in ("done", "stopped")


class Score(BaseModel):
    """One item's answer. The person's own words are the turn's `heard`."""

    model_config = ConfigDict(frozen=True)

    activity: str
    version: str = Field(description="A digest of the script.")
    item: str
    question: str
    kind: AnswerKind
    status: Literal["answered", "skipped", "unclear"]
    value: float | None = Field(default=None, description="Null if it is open, or unanswered.")
    label: str | None = Field(default=None, description="The script's, for that value.")
    reasked: bool = False
