"""Whisper's log-mel input."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft, rfftfreq
from scipy.sparse import csr_array

from audio_affect.whisper.graphs import MELS

RATE = 16_000  # what Whisper was trained on
_WINDOW, _HOP = 400, 160
FRAME = 2 * _HOP  # samples to one encoder frame


def _mel_filters() -> np.ndarray:
    """Triangles of equal area on Slaney's scale: linear up to 1 kHz, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, MELS + 2)[:, None]
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    low, middle, high, hertz = edges[:-2], edges[1:-1], edges[2:], rfftfreq(_WINDOW, 1 / RATE)
    slopes = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    return np.asarray(slopes.clip(0) * 2 / (high - low), np.float32)


# Sparse, because the threads of numpy's BLAS would go on spinning beside the encoder's.
_FILTERS = csr_array(_mel_filters())
_TAPER = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)


def log_mel(clip: np.ndarray, frames: int) -> np.ndarray:
    """[band, hop], for the clip followed by enough silence to fill `frames`."""
    samples = np.pad(np.pad(clip, (0, frames * FRAME - len(clip))), _WINDOW // 2, "reflect")
    power = np.abs(rfft(sliding_window_view(samples, _WINDOW)[:-1:_HOP] * _TAPER)) ** 2
    mel = np.log10(np.maximum(_FILTERS @ power.T, 1e-10))
    return np.asarray((np.maximum(mel, mel.max() - 8) + 4) / 4, np.float32)
