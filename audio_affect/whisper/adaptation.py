"""Which clips Whisper's adapters are for: the short ones, and children's.

An adult's sentence is heard by Whisper as published, which knows far more words than the adapters
were shown.
"""

from pathlib import Path

import numpy as np

from model_kit.adapters import AdapterWeights

SHIPPED_ADAPTERS = Path(__file__).with_name("adapters.safetensors")
PART = "recogniser"
SHORT_FRAMES = 75  # about a second of sound, and a clip's margins
# In full, they turn a strange word into one that they were shown: "Pain" into "Eight".
_SHORT_STRENGTH = 0.5


def timbre(voice_layers: np.ndarray) -> np.ndarray:
    """What the `child` head reads, from [layer, frame, width]."""
    return np.asarray(voice_layers.mean(1, np.float32).ravel())


def is_short(voice_layers: np.ndarray) -> bool:
    return bool(voice_layers.shape[1] <= SHORT_FRAMES)


def child_log_odds(adapters: AdapterWeights | None, voice_layers: np.ndarray) -> float:
    return float(adapters.head("child", timbre(voice_layers)).item()) if adapters else -np.inf


def strength_for(adapters: AdapterWeights | None, voice_layers: np.ndarray) -> float:
    if not adapters:
        return 0
    if is_short(voice_layers):  # whoever says it: the probe takes many a lone word for a child's
        return _SHORT_STRENGTH
    return float(child_log_odds(adapters, voice_layers) > 0)
