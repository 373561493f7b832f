"""Words and voice affect from one pass of the encoder."""

import re
from dataclasses import dataclass

import numpy as np

from audio_affect.clips import speech_clips
from audio_affect.estimator import VoiceEstimate, VoiceEstimator
from audio_affect.features import voice_features
from audio_affect.whisper.model import Recogniser, Transcript

# Whisper captions a noise, as in "(dog barking)". Forbidding that makes it invent words instead.
_CAPTION = re.compile(r"\([^)]*\)?|\[[^\]]*\]?|\*[^*]*\*|♪|>>")
# Real speech, however short, stays well under this; words invented for a sneeze lie above it.
_MAX_DOUBT = 1.3


@dataclass(frozen=True)
class Hearing:
    words: str
    voice: VoiceEstimate | None  # None exactly when there are no words


class Listener:
    def __init__(self, whisper: Recogniser, estimator: VoiceEstimator) -> None:
        self._whisper, self._estimator = whisper, estimator

    def hear(self, samples: np.ndarray) -> Hearing:
        parts, features, lengths = [], [], []
        for clip in speech_clips(samples):
            encoding = self._whisper.encode(clip)
            if words := spoken_words(self._whisper.transcribe(encoding)):
                parts.append(words)
                features.append(voice_features(clip, encoding))
                lengths.append(len(clip))
        if not parts:
            return Hearing("", None)
        voice = self._estimator.estimate(np.average(features, axis=0, weights=lengths))
        return Hearing(" ".join(parts), voice)


def spoken_words(transcript: Transcript) -> str:
    words = " ".join(_CAPTION.sub(" ", transcript.text).split()).lstrip("- ")
    doubt = transcript.no_speech - transcript.log_probability
    return words if doubt < _MAX_DOUBT and re.search(r"\w", words) else ""
