"""What the voice estimator reads: Whisper's middle layers, and prosody."""

import librosa
import numpy as np

from audio_affect.sound import RATE
from audio_affect.whisper.model import Encoding

PROSODY_SIZE = 14

_WINDOW, _HOP = 800, 320
_PITCH_RANGE = (60, 600)  # Hz, from a deep voice to a child's


def voice_features(clip: np.ndarray, encoding: Encoding) -> np.ndarray:
    layers = encoding.voice_layers
    return np.concatenate([layers.mean(1).ravel(), layers.std(1).ravel(), prosody(clip)])


def prosody(clip: np.ndarray) -> np.ndarray:
    """Pitch, loudness contour, tempo and brightness of a levelled clip."""
    low, high = _PITCH_RANGE
    pitch = librosa.yin(clip, fmin=low, fmax=high, sr=RATE, frame_length=_WINDOW, hop_length=_HOP)
    spectrum = np.abs(librosa.stft(clip, n_fft=_WINDOW, hop_length=_HOP))
    decibels = 20 * np.log10(librosa.feature.rms(S=spectrum, frame_length=_WINDOW)[0] + 1e-5)
    # The louder frames are vowels, where pitch means something.
    loud = decibels >= np.median(decibels)
    octaves = np.log2(pitch[loud] / 150)
    brightness = librosa.feature.spectral_centroid(S=spectrum, sr=RATE, n_fft=_WINDOW)[0][loud]
    brightness = np.log1p(brightness)
    peaks = (decibels[1:-1] > decibels[:-2]) & (decibels[1:-1] > decibels[2:]) & loud[1:-1]
    return np.array(
        [
            *np.percentile(octaves, [15, 50, 85]),
            np.subtract(*np.percentile(octaves, [75, 25])),
            np.median(np.abs(np.diff(octaves))),
            np.median(octaves[len(octaves) // 2 :]) - np.median(octaves),
            decibels[loud].std(),
            decibels.max(),
            np.abs(np.diff(decibels)).mean(),
            np.mean(decibels > decibels.max() - 20),
            peaks.mean(),
            brightness.mean(),
            brightness.std(),
            np.log(spectrum[50:, loud].sum() + 1e-5) - np.log(spectrum[:50, loud].sum() + 1e-5),
        ],
        np.float32,
    )
