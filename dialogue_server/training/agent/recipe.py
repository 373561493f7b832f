from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    """The settings of a training run. The defaults made the shipped weights."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    base_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    epochs: int = Field(1, ge=1)
    dialogues: int = Field(4600, ge=8, description="Whole dialogues, of the corpus's 19,533.")
    openings: int = Field(3500, ge=0, description="Further dialogues, cut to their first turn.")
    rank: int = Field(16, ge=1)
    frozen_layers: int = Field(10, ge=0, description="Lower layers that get no adapter.")
    precision: Literal["float32", "bfloat16"] = "float32"
    adapter_rate: float = Field(7e-4, gt=0)
    head_rate: float = Field(2e-4, gt=0)
    reply_weight: float = Field(1.0, ge=0)
    next_sentence_weight: float = Field(0.08, ge=0)
    emotion_weight: float = Field(0.4, ge=0)
    circumplex_weight: float = Field(0.3, ge=0)
    polish: float = Field(
        0.4, ge=0, le=1, description="Share kept of the last stage, on written examples."
    )
    batch_tokens: int = Field(760, ge=1)
    batches_per_step: int = Field(2, ge=1)
    seed: int = 0
