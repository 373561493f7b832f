"""What the voice estimator reads: Whisper's middle layers, and prosody."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import librosa
import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from audio_affect.clips import Clip
from audio_affect.sound import RATE
from audio_affect.whisper.graphs import VOICE_LAYERS, WIDTH
from audio_affect.whisper.spectrogram import FRAME

STEP_FRAMES = 4  # 80 ms
LAYERS_SIZE = len(VOICE_LAYERS) * WIDTH
STEP_SIZE = LAYERS_SIZE + 2 * STEP_FRAMES
PROSODY_SIZE = 16
COMPILE_LOCK = user_cache_path("empathos") / "librosa.lock"

_WINDOW = 800
_PITCH_RANGE = (60, 600)  # Hz, from a deep voice to a child's
_MIDDLE_PITCH = 150


class Register(NamedTuple):
    """How high and how loud a voice arrives."""

    pitch_hz: float
    level_db: float  # of its vowels, against full scale


@dataclass(frozen=True)
class VoiceFeatures:
    steps: np.ndarray  # [step, STEP_SIZE]: the layers' means, then each frame's pitch and loudness
    prosody: np.ndarray
    register: Register


def voice_features(clip: Clip, layers: np.ndarray) -> VoiceFeatures:
    """`layers` is Whisper's [layer, frame, width] for the clip."""
    compile_librosa()
    return _measured(clip, layers)


@cache
def compile_librosa() -> None:
    """One process at a time: two that fill numba's cache at once leave code that crashes."""
    tone = Clip(np.sin(np.arange(RATE, dtype=np.float32) / 10), 0, 1)
    with FileLock(COMPILE_LOCK):
        _measured(tone, np.zeros((len(VOICE_LAYERS), RATE // FRAME, WIDTH), np.float32))


def _measured(clip: Clip, layers: np.ndarray) -> VoiceFeatures:
    spectrum = np.abs(librosa.stft(clip.samples, n_fft=_WINDOW, hop_length=FRAME))
    decibels = 20 * np.log10(librosa.feature.rms(S=spectrum, frame_length=_WINDOW)[0] + 1e-5)
    # The louder frames are vowels, where pitch means something.
    loud = decibels >= np.median(decibels)
    pitch = _pitch(clip.samples, loud)
    middle, vowels = float(np.median(pitch[loud])), float(decibels[loud].mean())

    count = layers.shape[1] // STEP_FRAMES
    frames = count * STEP_FRAMES
    means = layers[:, :frames].reshape(len(layers), count, STEP_FRAMES, -1).mean(2)
    contours = (loud * np.log2(pitch / middle).clip(-1, 1), (decibels - vowels).clip(-40))
    return VoiceFeatures(
        np.hstack([*means, *(c[:frames].reshape(count, -1) for c in contours)], dtype=np.float32),
        _prosody(pitch, decibels, loud, spectrum),
        Register(middle, vowels - 20 * float(np.log10(clip.gain))),
    )


def joined(parts: list[VoiceFeatures]) -> VoiceFeatures:
    lengths = [len(part.steps) for part in parts]
    return VoiceFeatures(
        np.concatenate([part.steps for part in parts]),
        np.average([part.prosody for part in parts], 0, lengths),
        Register(*np.average([part.register for part in parts], 0, lengths).tolist()),
    )


def _pitch(samples: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Tracked in the `wanted` frames alone, since it is the slowest measure."""
    padded, (low, high) = np.pad(samples, _WINDOW // 2), _PITCH_RANGE
    frames = librosa.util.frame(padded, frame_length=_WINDOW, hop_length=FRAME, axis=0)[wanted]
    pitch = np.full(len(wanted), float(_MIDDLE_PITCH))
    pitch[wanted] = librosa.yin(
        frames.ravel(),
        fmin=low,
        fmax=high,
        sr=RATE,
        frame_length=_WINDOW,
        hop_length=_WINDOW,
        center=False,
    )
    return pitch


def _prosody(
    pitch: np.ndarray, decibels: np.ndarray, loud: np.ndarray, spectrum: np.ndarray
) -> np.ndarray:
    """Pitch, loudness contour, tempo and brightness; then what makes an estimate unsure."""
    octaves = np.log2(pitch[loud] / _MIDDLE_PITCH)
    brightness = librosa.feature.spectral_centroid(S=spectrum[:, loud], sr=RATE, n_fft=_WINDOW)[0]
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
            np.log(min(len(decibels), 100)),  # length, up to 2 s
            min(np.subtract(*np.percentile(decibels, [95, 5])), 40),  # headroom over the noise
        ],
        np.float32,
    )
