"""What is kept of a conversation, and what keeps it."""

from datetime import datetime
from typing import Literal, Protocol

from pydantic import BaseModel, Field

from dialogue_server.affect.estimates import Affect
from dialogue_server.causality.explanation import Cause, Explanation
from dialogue_server.conversation.behaviour import Behaviour


class Turn(BaseModel):
    index: int = Field(description="Counts from 1.")
    heard: str
    reply: str = Field(description="After an interruption, only the clauses that were begun.")
    affect: Affect
    causes: list[Cause] = Field(default=[], description="Of the feeling; the likeliest first.")
    behaviour: Behaviour
    safety: Literal["crisis"] | None
    interrupted: bool = False
    timings_ms: dict[str, int] = Field(
        description="When each stage was done, from the turn's start."
    )


class Session(BaseModel):
    id: str
    created_at: datetime
    robot_name: str
    situation: str | None
    turns: list[Turn]


class Records(Protocol):
    def create(self, robot_name: str, situation: str | None) -> Session: ...

    def load(self, session_id: str, last: int | None = None) -> Session:
        """With all turns or the `last` few. Raises UnknownSessionError, as do the methods below."""

    def save_turn(
        self,
        session_id: str,
        turn: Turn,
        explanation: Explanation | None = None,
        in_haste: bool = False,
    ) -> None:
        """Add the turn, or replace the one of its index. It keeps an earlier explanation.

        A turn saved `in_haste` outlives the process, but perhaps not a power cut.
        """

    def explanation(self, session_id: str, index: int) -> Explanation: ...

    def delete(self, session_id: str) -> None: ...
