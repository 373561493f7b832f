"""Words and voice affect from one pass of the encoder."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from audio_affect.cadence import Cadence, cadence_of
from audio_affect.clips import Clip, speech_clips, utterance_clips
from audio_affect.estimator import VoiceEstimate, VoiceEstimator
from audio_affect.features import Register, VoiceFeatures, joined, voice_features
from audio_affect.sound import RATE
from audio_affect.whisper.captions import without_captions
from audio_affect.whisper.model import Recogniser, Transcript

# Real speech, however short, stays well under this; words invented for a sneeze lie above it.
_MAX_DOUBT = 1.3


@dataclass(frozen=True)
class Hearing:
    words: str
    voice: VoiceEstimate | None  # None when there are no words, or it was not asked for
    cadence: Cadence | None = None


@dataclass(frozen=True)
class Passage:
    start: float  # seconds
    end: float
    words: str
    voice: VoiceEstimate


@dataclass(frozen=True)
class _Spoken:
    clip: Clip
    layers: np.ndarray
    transcript: Transcript
    words: str

    @cached_property
    def features(self) -> VoiceFeatures:
        return voice_features(self.clip, self.layers)


@dataclass
class Notes:
    """What is kept while one turn is heard again and again as it grows."""

    cuts: list[int] = field(default_factory=list)  # samples. What lies before one is heard once.
    parts: dict[tuple[int, int], list[_Spoken]] = field(default_factory=dict)
    guess: tuple[int, ...] = ()  # the tokens last heard


class Listener:
    def __init__(self, whisper: Recogniser, estimator: VoiceEstimator) -> None:
        self._whisper, self.estimator = whisper, estimator

    def hear(
        self,
        samples: np.ndarray,
        usual: Register | None = None,
        notes: Notes | None = None,
        with_voice: bool = True,
    ) -> Hearing:
        """One turn, of a person whose `usual` voice may be known."""
        parts = self._turn(samples, notes or Notes())
        if not parts:
            return Hearing("", None)
        voice = None
        if with_voice:
            voice = self.estimator.estimate(joined([part.features for part in parts]), usual)
        last = parts[-1]
        return Hearing(_words(parts), voice, cadence_of(last.clip, last.layers, last.transcript))

    def words(self, samples: np.ndarray, notes: Notes) -> str:
        """Of a turn so far. Hearing the whole of it afterwards is the quicker for this."""
        return _words(self._turn(samples, notes))

    def follow(self, pieces: Iterable[np.ndarray]) -> Iterator[Passage]:
        """A recording of any length, from pause to pause. Each passage may be another person's."""
        for part in self._spoken(utterance_clips(pieces), Notes()):
            start, end = part.clip.start, part.clip.start + len(part.clip.samples)
            voice = self.estimator.estimate(part.features)
            yield Passage(start / RATE, end / RATE, part.words, voice)

    def _turn(self, samples: np.ndarray, notes: Notes) -> list[_Spoken]:
        spans = list(pairwise([0, *(c for c in notes.cuts if c < len(samples)), len(samples)]))
        notes.parts = {span: notes.parts[span] for span in spans if span in notes.parts}
        for start, end in spans:
            if (start, end) not in notes.parts:
                notes.parts[start, end] = [*self._spoken(speech_clips(samples[start:end]), notes)]
        return [part for span in spans for part in notes.parts[span]]

    def _spoken(self, clips: Iterable[Clip], notes: Notes) -> Iterator[_Spoken]:
        guess = notes.guess
        for clip in clips:
            encoding = self._whisper.encode(clip.samples)
            transcript = self._whisper.transcribe(encoding, guess)
            notes.guess, guess = transcript.tokens, ()
            if words := spoken_words(transcript):
                yield _Spoken(clip, encoding.voice_layers, transcript, words)


def spoken_words(transcript: Transcript) -> str:
    words = without_captions(transcript.text)
    doubt = transcript.no_speech - transcript.log_probability
    return words if doubt < _MAX_DOUBT and re.search(r"\w", words) else ""


def _words(parts: list[_Spoken]) -> str:
    return " ".join(part.words for part in parts)
