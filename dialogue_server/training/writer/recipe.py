from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from dialogue_server.writers.default.base import BASE_MODEL


class WriterRecipe(BaseModel):
    """The settings of a training run."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    base_model: str = Field(default=BASE_MODEL, description="A SmolLM3, by name or folder.")
    start_from: Path | None = Field(default=None, description="Writer weights to train further.")
    start_strength: float = Field(default=1, gt=0, le=1, description="Scales those first.")
    files: str = Field(default="*", description="Of the written dialogues: names or globs, spaced.")
    dialogues: int | None = Field(default=None, ge=2, description="Draw so many of them.")
    corrections: str = Field(default="", description="Of the corrected drafts: names, to add.")
    epochs: int = Field(default=1, ge=1)
    rank: int = Field(default=8, ge=1)
    rate: float = Field(default=5e-4, gt=0)
    batch_replies: int = Field(default=8, ge=1)
    seed: int = 0
