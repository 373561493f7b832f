from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from dialogue_server.writers.default.base import BASE_MODEL


class WriterRecipe(BaseModel):
    """The settings of a training run."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    base_model: str = Field(default=BASE_MODEL, description="A SmolLM3, by name or folder.")
    start_from: Path | None = Field(default=None, description="Writer weights to train further.")
    files: str = Field(default="*", description="Of the written dialogues: names or globs, spaced.")
    dialogues: int | None = Field(default=None, ge=2, description="Draw so many of them.")
    epochs: int = Field(default=1, ge=1)
    rank: int = Field(default=8, ge=1)
    rate: float = Field(default=6e-4, gt=0)
    passes_per_step: int = Field(default=3, ge=1, description="Each is about seven turns.")
    seed: int = 0
