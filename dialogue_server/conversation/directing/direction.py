"""What directing knows of a turn, and what it decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from dialogue_server.conversation.behaviour import Adjustment, Expression
from dialogue_server.conversation.mishearing import Mishearing
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.persona.activities.progress import Progress, Score
from dialogue_server.persona.activities.script import Activity
from dialogue_server.persona.commands.names import Command
from dialogue_server.persona.gestures import Gesture


@dataclass(frozen=True)
class Moment:
    session: Session  # without any turn that this one replaces
    heard: str
    now: datetime
    low: bool = False  # their words show an unhappy feeling
    misheard: Mishearing | None = None

    @property
    def turns(self) -> Sequence[Turn]:
        return self.session.turns


@dataclass(frozen=True)
class Direction:
    """With no `clauses`, the turn is the writer's, unless it is `scripted`."""

    clauses: tuple[str, ...] = ()
    scripted: bool = False  # even to say nothing
    writer_leads: bool = False  # with one sentence that is no question
    for_writer: str = ""
    expression: Expression | None = None  # in place of the one that answers their feeling
    gesture: Gesture | None = None
    is_crisis: bool = False  # an answer that is one only beside its question
    forgets: tuple[str, ...] = ()  # memories
    begins: Activity | None = None  # which the conversation is to keep
    # The rest goes on the turn's record.
    command: Command | None = None
    asked_for: Adjustment | None = None
    activity: Progress | None = None
    score: Score | None = None
    memories: tuple[str, ...] = ()
    closes_at: datetime | None = None
    farewell: Literal["asked", "time"] | None = None

    def record_in(self, turn: Turn) -> None:
        turn.command, turn.asked_for, turn.memories = self.command, self.asked_for, [*self.memories]
        turn.activity, turn.score = self.activity, self.score
        turn.closes_at, turn.farewell = self.closes_at, self.farewell
        turn.direction = turn.direction or self.for_writer or None


UNDIRECTED = Direction()
