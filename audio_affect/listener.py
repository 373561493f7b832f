"""Words and voice affect from one pass of the encoder."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from audio_affect.clips import Clip, speech_clips, utterance_clips
from audio_affect.estimator import VoiceEstimate, VoiceEstimator
from audio_affect.features import Register, joined, voice_features
from audio_affect.sound import RATE
from audio_affect.whisper.model import Recogniser, Transcript

# Whisper captions a noise, as in "(dog barking)". Forbidding that makes it invent words instead.
_CAPTION = re.compile(r"\([^)]*\)?|\[[^\]]*\]?|\*[^*]*\*|♪|>>")
# Real speech, however short, stays well under this; words invented for a sneeze lie above it.
_MAX_DOUBT = 1.3


@dataclass(frozen=True)
class Hearing:
    words: str
    voice: VoiceEstimate | None  # None exactly when there are no words


@dataclass(frozen=True)
class Passage:
    start: float  # seconds
    end: float
    words: str
    voice: VoiceEstimate


class Listener:
    def __init__(self, whisper: Recogniser, estimator: VoiceEstimator) -> None:
        self._whisper, self.estimator = whisper, estimator

    def hear(self, samples: np.ndarray, usual: Register | None = None) -> Hearing:
        """One turn, of a person whose `usual` voice may be known."""
        parts = list(self._spoken(speech_clips(samples)))
        if not parts:
            return Hearing("", None)
        features = joined([voice_features(clip, layers) for clip, layers, _ in parts])
        words = " ".join(words for _, _, words in parts)
        return Hearing(words, self.estimator.estimate(features, usual))

    def follow(self, pieces: Iterable[np.ndarray]) -> Iterator[Passage]:
        """A recording of any length, from pause to pause. Each passage may be another person's."""
        for clip, layers, words in self._spoken(utterance_clips(pieces)):
            voice = self.estimator.estimate(voice_features(clip, layers))
            yield Passage(clip.start / RATE, (clip.start + len(clip.samples)) / RATE, words, voice)

    def _spoken(self, clips: Iterable[Clip]) -> Iterator[tuple[Clip, np.ndarray, str]]:
        for clip in clips:
            encoding = self._whisper.encode(clip.samples)
            if words := spoken_words(self._whisper.transcribe(encoding)):
                yield clip, encoding.voice_layers, words


def spoken_words(transcript: Transcript) -> str:
    words = " ".join(_CAPTION.sub(" ", transcript.text).split()).lstrip("- ")
    doubt = transcript.no_speech - transcript.log_probability
    return words if doubt < _MAX_DOUBT and re.search(r"\w", words) else ""
