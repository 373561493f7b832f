"""What is kept of a conversation, and what keeps it."""

from datetime import datetime
from typing import Literal, NamedTuple, Protocol

import numpy as np
from pydantic import BaseModel, Field

from dialogue_server.affect.estimates import Affect
from dialogue_server.causality.explanation import Cause, Explanation
from dialogue_server.conversation.behaviour import Adjustment, Behaviour
from dialogue_server.conversation.conditions import EVERYTHING, Condition
from dialogue_server.conversation.mishearing import Mishearing
from dialogue_server.persona.activities.progress import Progress, Score
from dialogue_server.persona.activities.script import Activity
from dialogue_server.persona.commands.names import Command
from dialogue_server.persona.memories import Memory
from dialogue_server.persona.pace import Pace
from dialogue_server.persona.persona import Persona
from dialogue_server.persona.tools import ToolCall, ToolResult

# `approved` and `edited` are the agent's drafts, after the operator has seen them.
# `caller` is history that a chat client brought with it.
Author = Literal["agent", "fixed", "greeting", "approved", "edited", "operator", "caller"]
# In `caller` the robot's own software writes the replies: it is muted, but for the safety words.
Mode = Literal["automatic", "approval", "muted", "caller"]
Safety = Literal["crisis", "emergency", "assistance"]
StudyWriter = Literal["small"]  # or else None, for the server's own


class Turn(BaseModel):
    index: int = Field(description="Counts from 1.")
    heard: str = Field(description="Empty if the robot spoke unprompted.")
    reply: str = Field(description="After an interruption, only the clauses that were begun.")
    affect: Affect
    causes: list[Cause] = Field(default=[], description="Of the feeling; the likeliest first.")
    behaviour: Behaviour
    safety: Safety | None
    interrupted: bool = False
    timings_ms: dict[str, int] = Field(
        description="When each stage was done, from the turn's start."
    )
    author: Author | None = Field(default=None, description="Who wrote the reply, if there is one.")
    writer: str | None = Field(
        default=None,
        max_length=200,
        description="Of the reply or draft: default, small, or an outside model's name. "
        "Null for fixed words.",
    )
    language: str | None = Field(default=None, description="Of the person's speech: ISO 639-1.")
    misheard: Mishearing | None = Field(default=None, description="Why `heard` is not answered.")
    direction: str | None = Field(default=None, description="What the writer was asked to do.")
    tool_calls: list[ToolCall] = Field(default=[], description="For the caller to answer.")
    tool_results: list[ToolResult] = Field(default=[], description="Those that the reply uses.")
    memories: list[str] = Field(
        default=[], description="The ids of those that the reply quotes. It is erased with them."
    )
    command: Command | None = Field(default=None, description="What the person asked by voice.")
    asked_for: Adjustment | None = Field(default=None, description="By their commands so far.")
    activity: Progress | None = Field(default=None, description="Where it stands after this turn.")
    score: Score | None = Field(default=None, description="Of the item that this turn settled.")
    closes_at: datetime | None = Field(default=None, description="By the persona's time limit.")
    farewell: Literal["asked", "time"] | None = Field(
        default=None, description="Why the robot took its leave in this turn, if it did."
    )
    draft: str | None = Field(default=None, description="What was proposed to the operator.")
    speech_ms: int | None = Field(default=None, description="The length of the person's audio.")
    condition: str | None = Field(default=None, description="Its name, in a study.")
    setup: str | None = Field(default=None, description="See /v1/setups/{id}.")


class Heading(BaseModel):
    """A session without its turns."""

    id: str
    created_at: datetime
    robot_name: str
    situation: str | None
    study: str | None = None
    participant: str | None = None
    condition: Condition | None = None
    mode: Mode = Field(default="automatic", description="Whether the robot answers by itself.")
    expires_at: datetime | None = Field(default=None, description="When it will be deleted.")
    ended_at: datetime | None = Field(default=None, description="It takes no turn after this.")
    writer: StudyWriter | None = Field(
        default=None, description="Its study's writer. Null is the server's own."
    )
    profile: str | None = Field(default=None, description="The robot's, as it names it.")
    visit: int | None = Field(default=None, description="Counts those in which they spoke, from 1.")
    recording_stopped_at: datetime | None = Field(default=None, description="When they asked.")

    @property
    def switches(self) -> Condition:
        """Its condition, or outside a study the one with everything on."""
        return self.condition or EVERYTHING

    @property
    def is_silent(self) -> bool:
        return self.mode in ("muted", "caller")


class Session(Heading):
    turns: list[Turn]
    persona: Persona | None = Field(default=None, description="Its own, over the server's.")
    memories: list[Memory] = Field(default=[], exclude=True)  # only with the person's consent
    memories_withheld: bool = Field(default=False, exclude=True)  # that cannot be confirmed
    pace: Pace | None = Field(default=None, description="The participant's own.")
    activity: Activity | None = Field(default=None, exclude=True)  # the last that it was given
    outside_writer: bool = Field(
        default_factory=lambda fields: not fields.get("participant"),
        description="Whether its words may go to an outside language model: in a study, only "
        "with consent.",
    )


class Receipt(NamedTuple):
    """Digests by which a retried request is known."""

    key: str
    content: str


class Records(Protocol):
    def create(self, robot_name: str, situation: str | None) -> Session: ...

    def load(self, session_id: str, last: int | None = None) -> Session:
        """With all turns or the `last` few. Raises UnknownSessionError, as do the methods below."""

    def save_turn(
        self,
        session_id: str,
        turn: Turn,
        explanation: Explanation | None = None,
        durable: bool = True,
        samples: np.ndarray | None = None,
        receipt: Receipt | None = None,
    ) -> None:
        """Add the turn, or replace the one of its index. It keeps an earlier explanation.

        One that is not `durable` outlives the process, but perhaps not a power cut. The person's
        `samples` are kept only if their consent is on record. Raises OvertakenError rather than
        change or precede a turn that another server has stored.
        """

    def explanation(self, session_id: str, index: int) -> Explanation: ...
