"""Valence and arousal for acted clips, which have no ratings of either."""

import numpy as np

from audio_affect.head import PORTRAYALS
from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE, Point

# From the corpora's names to ours.
NAMES = {
    "anger": "angry",
    "disgust": "disgusted",
    "fear": "afraid",
    "happiness": "joyful",
    "sadness": "sad",
    "neutral": NEUTRAL,
    "calm": "calm",
    "surprise": "surprised",
    "boredom": "bored",
}
# The two that the text corpus lacks are our own choice: sleepy, and mildly on either side.
_TABLE = SERVING_TABLE | {"calm": Point(0.3, -0.5), "bored": Point(-0.3, -0.6)}
POINTS = np.array([_TABLE[name] for name in PORTRAYALS])
# The share of a portrayal that counts as its emotion. The rest counts as neutral.
_STRENGTH = {"low": 0.6, "normal": 0.75, "medium": 0.8}
_LISTENERS_FRACTION = 0.1


def portrayed(emotion: str, strength: float = 1.0) -> np.ndarray:
    probs = np.zeros(len(PORTRAYALS))
    probs[PORTRAYALS.index(emotion)] += strength
    probs[PORTRAYALS.index(NEUTRAL)] += 1 - strength
    return probs


def heard_probs(row: dict[str, str]) -> np.ndarray:
    """The intended emotion at its intensity, averaged with listeners' votes where there are any."""
    emotion = NAMES[row["emotion"]]
    probs = portrayed(emotion, _STRENGTH.get(row["intensity"], 1.0))
    if row.get("voice_n"):
        votes = {name: row.get(f"voice_{column}", 0) for column, name in NAMES.items()}
        probs += [float(votes[name]) for name in PORTRAYALS]
    elif row.get("recognised"):  # the other votes are not published, so they count as neutral
        probs += portrayed(emotion, float(row["recognised"]))
    return np.asarray(probs / probs.sum())


def emotion_target(emotion: str | None, probs: tuple[float, ...] | None) -> np.ndarray:
    """Mostly what was intended. All zeros, which teach nothing, for a clip with ratings only."""
    if emotion is None or probs is None:
        return np.zeros(len(PORTRAYALS), np.float32)
    mixed = (1 - _LISTENERS_FRACTION) * portrayed(emotion) + _LISTENERS_FRACTION * np.array(probs)
    return np.asarray(mixed, np.float32)
