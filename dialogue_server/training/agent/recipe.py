from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    """The settings of a training run. docs/training.md gives those of the shipped weights."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    base_model: str = Field(
        default="HuggingFaceTB/SmolLM2-135M-Instruct", description="Any causal model, or a folder."
    )
    start_from: Path | None = Field(default=None, description="Agent weights to train further.")
    epochs: int = Field(default=1, ge=1)
    dialogues: int = Field(default=19533, ge=8, description="Whole dialogues of the corpus.")
    openings: int = Field(default=0, ge=0, description="Further ones, cut to their first turn.")
    skip: int = Field(default=0, ge=0, description="Dialogues that an earlier run has used.")
    written: float = Field(default=1, ge=0, le=1, description="Share of the written examples.")
    rank: int = Field(default=16, ge=1)
    frozen_layers: int = Field(default=10, ge=0, description="Lower layers that get no adapter.")
    precision: Literal["float32", "bfloat16"] = "float32"
    adapter_rate: float = Field(default=6e-4, gt=0)
    emotion_rate: float = Field(default=2e-4, gt=0)
    circumplex_rate: float = Field(default=2e-4, gt=0)
    next_sentence_rate: float = Field(default=6e-4, gt=0)
    reply_weight: float = Field(default=1.0, ge=0)
    next_sentence_weight: float = Field(default=0.08, ge=0)
    emotion_weight: float = Field(default=0.3, ge=0)
    circumplex_weight: float = Field(default=0.2, ge=0)
    batch_tokens: int = Field(default=760, ge=1)
    batches_per_step: int = Field(default=2, ge=1)
    seed: int = 0
