"""How a stretch of speech ends: the sound's evidence of whether more is to come."""

from typing import NamedTuple

import numpy as np

from audio_affect.clips import Clip, loud_frames
from audio_affect.whisper.model import Transcript

_STRETCHES = ((25, 12), (12, 4), (4, 0))  # frames before the last loud one


class Cadence(NamedTuple):
    punctuation: np.ndarray  # what the recogniser expects after the last word
    tone: np.ndarray  # the encoder's view of the last half second, in which pitch and pace show


def cadence_of(clip: Clip, layers: np.ndarray, transcript: Transcript) -> Cadence:
    """`layers` is Whisper's [layer, frame, width] for the clip."""
    loud = loud_frames(clip.samples)
    end = min(loud[-1] + 1, layers.shape[1]) if len(loud) else layers.shape[1]
    deepest = layers[-1]
    means = [deepest[max(end - a, 0) : max(end - b, 1)].mean(0) for a, b in _STRETCHES]
    return Cadence(np.array(transcript.after_last_word), np.concatenate(means))
