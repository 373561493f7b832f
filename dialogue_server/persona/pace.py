"""How quickly the robot speaks to one person, and how long it waits for them."""

from pydantic import BaseModel, ConfigDict, Field

from dialogue_server.settings import LONGEST_SILENCE_MS, SHORTEST_SILENCE_MS


class Pace(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    rate: float | None = Field(
        default=None, ge=0.5, le=2, description="Of the robot's speech, where 1 is its usual."
    )
    silence_ms: int | None = Field(
        default=None,
        ge=SHORTEST_SILENCE_MS,
        le=LONGEST_SILENCE_MS,
        description="The shortest silence that ends their turn.",
    )
