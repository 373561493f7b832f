"""The settings of `empathos train causes`."""

from pydantic import BaseModel, Field


class CauseRecipe(BaseModel):
    steps: int = Field(default=450, ge=1, description="Of the extractor's training.")
    dialogues: int = Field(default=1200, ge=1, description="Conversations for the reasoner.")
    epochs: int = Field(default=2, ge=1, description="Of the reasoner's training.")
