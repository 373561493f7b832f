"""How a robot should carry itself. It answers the feeling and does not mirror it."""

import math
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from dialogue_server.affect.estimates import Estimate, UnitInterval
from dialogue_server.persona.gestures import Gesture

Expression = Literal["attentive", "joyful", "warm", "gentle", "calm", "reassuring"]


class Voice(BaseModel):
    """Multiples of the robot's ordinary voice."""

    rate: float
    pitch: float
    volume: float


class Adjustment(BaseModel):
    """Multiples of whatever voice the robot would use otherwise."""

    rate: float = 1.0
    volume: float = 1.0


class Behaviour(BaseModel):
    expression: Expression
    intensity: UnitInterval
    gesture: Gesture | None = Field(description="Null where the robot must keep still.")
    colour: str = Field(pattern="^#[0-9a-f]{6}$", description="For the eyes.")
    voice: Voice
    adjustment: Adjustment | None = Field(
        default=None, description="For this person. It is already in `voice`."
    )


class _Manner(NamedTuple):
    answers: str  # emotions, apart by spaces
    gesture: Gesture
    colour: str
    voice: tuple[float, float, float]  # rate, pitch and volume at full intensity


# No red: on a robot's eyes it reads as anger, or as a fault.
_MANNERS: dict[Expression, _Manner] = {
    "attentive": _Manner("neutral surprised", "explain", "#ffffff", (1.0, 1.0, 1.0)),
    "joyful": _Manner(
        "joyful excited proud impressed anticipating", "celebrate", "#ffc828", (1.12, 1.12, 1.0)
    ),
    "warm": _Manner(
        "content grateful caring trusting faithful hopeful confident prepared "
        "nostalgic sentimental",
        "nod",
        "#ffb478",
        (0.98, 1.03, 1.0),
    ),
    "gentle": _Manner(
        "sad devastated lonely disappointed ashamed guilty", "comfort", "#6496ff", (0.82, 0.92, 0.8)
    ),
    "calm": _Manner(
        "angry furious annoyed disgusted jealous", "soothe", "#50dcb4", (0.86, 0.92, 0.88)
    ),
    "reassuring": _Manner(
        "afraid terrified anxious apprehensive embarrassed", "soothe", "#b496ff", (0.88, 0.97, 0.9)
    ),
}


def behaviour_for(fused: Estimate) -> Behaviour:
    """Near emotions share their votes: being torn between sad and lonely is no doubt at all."""
    support = {
        expression: sum(fused.emotions.get(emotion, 0) for emotion in manner.answers.split())
        for expression, manner in _MANNERS.items()
    }
    expression = max(support, key=support.__getitem__)
    strength = 0.3 + math.hypot(fused.valence, fused.arousal)
    return behave(expression, min(strength, 1) * min(support[expression], 1))


def expression_with(gesture: Gesture) -> Expression:
    """A robot may choose its own gestures by the expression."""
    return {manner.gesture: expression for expression, manner in _MANNERS.items()}[gesture]


def behave(expression: Expression, intensity: float) -> Behaviour:
    manner = _MANNERS[expression]
    rate, pitch, volume = (round(1 + (full - 1) * intensity, 2) for full in manner.voice)
    return Behaviour(
        expression=expression,
        intensity=intensity,
        gesture=manner.gesture,
        colour=manner.colour,
        voice=Voice(rate=rate, pitch=pitch, volume=volume),
    )
