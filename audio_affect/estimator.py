"""How a voice sounds: linear heads over `features.voice_features`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import softmax

from model_kit.tensors import load_tensors

SHIPPED_VOICE = Path(__file__).with_name("voice.safetensors")
VOICE_EMOTIONS = ("angry", "disgusted", "afraid", "joyful", "sad", "neutral")


@dataclass(frozen=True)
class VoiceEstimate:
    emotions: dict[str, float]
    valence: float
    arousal: float
    # The typical error of each, on speakers left out of training.
    valence_error: float
    arousal_error: float


class VoiceEstimator:
    def __init__(self, weights: Path) -> None:
        self._tensors, _ = load_tensors(weights, "voice")

    def estimate(self, features: np.ndarray) -> VoiceEstimate:
        tensors = self._tensors
        standard = standardise(features, tensors["mean"], tensors["scale"])
        emotions = softmax(tensors["emotion.weight"] @ standard + tensors["emotion.bias"])
        place = tensors["circumplex.weight"] @ standard + tensors["circumplex.bias"]
        return VoiceEstimate(
            dict(zip(VOICE_EMOTIONS, emotions.tolist(), strict=True)),
            *place.clip(-1, 1).tolist(),
            *tensors["circumplex.error"].tolist(),
        )


def standardise(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    # Clipped, so that a voice unlike any in training cannot swing the heads with one feature.
    return np.asarray(((features - mean) / scale).clip(-6, 6))
