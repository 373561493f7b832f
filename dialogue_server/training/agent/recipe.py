from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    """The settings of a training run. docs/training.md gives those of the shipped weights."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    base_model: str = Field(
        default="HuggingFaceTB/SmolLM2-360M-Instruct", description="Any causal model, or a folder."
    )
    start_from: Path | None = Field(default=None, description="Agent weights to train further.")
    retained: float = Field(default=0, ge=0, lt=1, description="Their share in the result.")
    epochs: int = Field(default=1, ge=1)
    dialogues: int = Field(default=19533, ge=8, description="Whole dialogues of the corpus.")
    openings: int = Field(default=0, ge=0, description="Further ones, cut to their first turn.")
    written: float = Field(default=1, ge=0, le=1, description="Share of the written dialogues.")
    written_files: str = Field(default="*", description="Their files: names or globs, spaced.")
    rank: int = Field(default=16, ge=1)
    frozen_layers: int = Field(default=16, ge=0, description="Lower layers that get no adapter.")
    dropout: float = Field(default=0, ge=0, lt=1, description="Of what the adapters read.")
    precision: Literal["float32", "bfloat16", "int8"] = Field(
        default="float32", description="int8 needs a C++ compiler, and AVX-512 with bfloat16."
    )
    adapter_rate: float = Field(default=8e-4, gt=0)
    emotion_rate: float = Field(default=2e-4, gt=0)
    circumplex_rate: float = Field(default=2e-4, gt=0)
    next_sentence_rate: float = Field(default=6e-4, gt=0)
    reply_weight: float = Field(default=1.0, ge=0)
    speaker_weight: float = Field(default=0.3, ge=0, description="Predicting the person's words.")
    next_sentence_weight: float = Field(default=0.08, ge=0)
    emotion_weight: float = Field(default=0.3, ge=0)
    circumplex_weight: float = Field(default=0.2, ge=0)
    batch_tokens: int = Field(default=800, ge=1)
    batches_per_step: int = Field(default=1, ge=1)
    seed: int = 0
