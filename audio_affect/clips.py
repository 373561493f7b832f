"""Preparing a recording for the encoder: trimmed, levelled, and short enough."""

import numpy as np

from audio_affect.sound import RATE, level

_FRAME = RATE // 50
_MARGIN = RATE // 5
_SILENT = 1e-4  # -80 dB
_TARGET_LEVEL = 0.05
_LONGEST = 24 * RATE  # leaves room for padding inside Whisper's 30 s


def speech_clips(samples: np.ndarray) -> list[np.ndarray]:
    """The parts of a recording that may hold speech, cut at pauses. Steady noise gives none."""
    clips = []
    while len(samples):
        cut = len(samples)
        if cut > _LONGEST:
            loudness = np.convolve(_frame_levels(samples[_LONGEST // 2 : _LONGEST]), np.ones(10))
            cut = _LONGEST // 2 + (int(loudness[9:-9].argmin()) + 5) * _FRAME
        clip, samples = _trimmed(samples[:cut]), samples[cut:]
        if len(clip):
            # How loud a voice arrives says more about the microphone than about the speaker.
            clips.append((clip * (_TARGET_LEVEL / level(clip))).astype(np.float32))
    return clips


def _trimmed(samples: np.ndarray) -> np.ndarray:
    levels = _frame_levels(samples)
    if not len(levels):
        return samples[:0]
    threshold = max(1.6 * np.percentile(levels, 5), 0.03 * np.percentile(levels, 99), _SILENT)
    loud = np.flatnonzero(levels > threshold)
    if len(loud) < 4:
        return samples[:0]
    clip = samples[max(loud[0] * _FRAME - _MARGIN, 0) : (loud[-1] + 1) * _FRAME + _MARGIN]
    return np.asarray(clip - clip.mean())


def _frame_levels(samples: np.ndarray) -> np.ndarray:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return np.asarray(frames.std(1, dtype=np.float64))
