"""Affect as clients see it."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field

_Rounded = Annotated[float, AfterValidator(lambda value: round(value, 4))]
UnitInterval = Annotated[_Rounded, Field(ge=0, le=1)]
Axis = Annotated[_Rounded, Field(ge=-1, le=1)]


class Estimate(BaseModel):
    emotion: str = Field(description="The likeliest emotion.")
    confidence: UnitInterval = Field(description="Its probability.")
    valence: Axis = Field(description="From unpleasant to pleasant.")
    arousal: Axis = Field(description="From calm to agitated.")
    emotions: dict[str, UnitInterval] = Field(description="The probability of every emotion.")

    @classmethod
    def of(cls, emotions: dict[str, float], valence: float, arousal: float) -> Self:
        ranked = dict(sorted(emotions.items(), key=lambda pair: -pair[1]))
        emotion, confidence = next(iter(ranked.items()))
        return cls(
            emotion=emotion,
            confidence=confidence,
            valence=valence,
            arousal=arousal,
            emotions=ranked,
        )


class VoiceAffect(Estimate):
    valence_error: _Rounded = Field(
        description="A standard deviation: 1.28 of them to either side make an 80 % interval."
    )
    arousal_error: _Rounded
    pitch_hz: _Rounded | None = Field(default=None, description="The median over its vowels.")
    level_db: _Rounded | None = Field(default=None, description="Of its vowels; 0 is full scale.")


class Affect(BaseModel):
    """`voice` is null without audio. All three are null for audio that holds no speech."""

    text: Estimate | None = None
    voice: VoiceAffect | None = None
    fused: Estimate | None = None
    mismatch: bool = Field(default=False, description="The voice clearly contradicts the words.")
