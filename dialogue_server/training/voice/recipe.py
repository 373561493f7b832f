"""The settings of a run of `empathos train voice`."""

from pydantic import BaseModel, Field


class VoiceRecipe(BaseModel):
    copies: int = Field(default=8, ge=1, le=50, description="Degraded copies of each clip.")
    steps: int = Field(default=4000, ge=10, description="Training steps for each head.")
    readings: int = Field(default=600, ge=0, description="Synthesised, level sentences.")
    per_speaker: int | None = Field(default=None, ge=1, description="Draw only so many clips.")
