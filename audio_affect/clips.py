"""Preparing a recording for the encoder: cut at pauses, trimmed and levelled."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from audio_affect.sound import RATE, level

_FRAME = RATE // 50
_MARGIN = RATE // 5
_SILENT = 2e-5  # -94 dB: under one step of 16-bit audio
_TARGET_LEVEL = 0.05
_LONGEST = 24 * RATE  # leaves room for padding inside Whisper's 30 s
_PAUSE_FRAMES = 30  # 0.6 s: longer than a gap inside a sentence


@dataclass(frozen=True)
class Clip:
    samples: np.ndarray  # levelled: loudness says more of the microphone than of a stranger
    start: int  # in the recording, in samples
    gain: float  # what levelling multiplied by


def speech_clips(samples: np.ndarray) -> list[Clip]:
    """What may be speech in one turn, in as few clips as Whisper allows. Steady noise has none."""
    return [clip for start, part in _stretches([samples]) if (clip := _clip(part, start))]


def utterance_clips(pieces: Iterable[np.ndarray]) -> Iterator[Clip]:
    """What may be speech in a recording of any length, cut at every pause."""
    for start, stretch in _stretches(pieces):
        loud = loud_frames(stretch)
        pauses = np.flatnonzero(np.diff(loud) > _PAUSE_FRAMES)
        cuts = (loud[pauses] + loud[pauses + 1]) // 2 * _FRAME
        for begin, end in pairwise([0, *cuts.tolist(), len(stretch)]):
            if clip := _clip(stretch[begin:end], start + begin):
                yield clip


def _stretches(pieces: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """The recording in parts that fit Whisper, each ending at a quiet moment, with its start."""
    held, length, start = [np.zeros(0, np.float32)], 0, 0
    for piece in pieces:
        held.append(piece)
        length += len(piece)
        while length > _LONGEST:
            samples = np.concatenate(held)
            levels = frame_levels(samples[_LONGEST // 2 : _LONGEST])
            quietest = int(np.convolve(levels, np.ones(20), "valid").argmin())
            cut = _LONGEST // 2 + (quietest + 10) * _FRAME
            yield start, samples[:cut]
            held, length, start = [samples[cut:]], length - cut, start + cut
    yield start, np.concatenate(held)


def _clip(samples: np.ndarray, start: int) -> Clip | None:
    loud = loud_frames(samples)
    if len(loud) < 4:
        return None
    begin = max(int(loud[0]) * _FRAME - _MARGIN, 0)
    trimmed = samples[begin : (loud[-1] + 1) * _FRAME + _MARGIN].astype(np.float64)
    trimmed -= trimmed.mean()
    gain = _TARGET_LEVEL / level(trimmed)
    return Clip((trimmed * gain).astype(np.float32), start + begin, gain)


def loud_frames(samples: np.ndarray) -> np.ndarray:
    levels = frame_levels(samples)
    if not len(levels):
        return np.zeros(0, int)
    threshold = max(1.6 * np.percentile(levels, 5), 0.03 * np.percentile(levels, 99), _SILENT)
    return np.flatnonzero(levels > threshold)


def frame_levels(samples: np.ndarray) -> np.ndarray:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return np.asarray(frames.std(1, dtype=np.float64))
