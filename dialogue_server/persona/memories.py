"""What the robot keeps of a person from one visit to the next."""

from datetime import datetime

from pydantic import BaseModel, Field

from dialogue_server.persona.persona import Sentence

MOST_MEMORIES = 200  # of one person


class Memory(BaseModel):
    id: str
    text: Sentence
    created_at: datetime
    session: str | None = Field(default=None, description="Null if staff wrote it.")
    turn: int | None = Field(default=None, description="The one that it came from.")
