"""Words and voice affect from one pass of the encoder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from audio_affect.cadence import Cadence, cadence_of
from audio_affect.clips import Clip, speech_clips, utterance_clips
from audio_affect.estimator import VoiceEstimate, VoiceEstimator
from audio_affect.features import Register, VoiceFeatures, joined, voice_features
from audio_affect.language import ENGLISH, other_language, reads_as_english
from audio_affect.short_turns import expected_after_all, reheard
from audio_affect.sound import RATE
from audio_affect.speaker import KnownVoice, Voiceprint, Voiceprints, loudness_db, vowel_summary
from audio_affect.whisper.adaptation import is_short
from audio_affect.whisper.captions import tells_of_crying
from audio_affect.whisper.model import Encoding, Recogniser, Transcript, spoken_words

Mishearing = Literal["unsure", "language", "wordless"]

# Mean log probabilities below which a transcript is more wrong than right. Adapters are bolder.
_UNSURE, _UNSURE_ADAPTED = -1.0, -0.55
_SURELY_SPEECH = 0.25  # Whisper's probability that nobody spoke
_SUSTAINED = 3 * RATE // 2  # samples


@dataclass(frozen=True)
class Hearing:
    words: str
    voice: VoiceEstimate | None  # None when nobody spoke, or it was not asked for
    cadence: Cadence | None = None
    language: str | None = None
    misheard: Mishearing | None = None
    # For the detector alone: a distant voice's words, and English made of another language.
    set_aside: str = ""
    rivals: tuple[str, ...] = ()  # likewise: what else a short turn may well have been


@dataclass(frozen=True)
class Passage:
    start: float  # seconds
    end: float
    words: str  # none, in another language
    voice: VoiceEstimate
    language: str = ENGLISH


@dataclass(frozen=True)
class _Sound:
    clip: Clip
    encoding: Encoding
    transcript: Transcript

    @cached_property
    def words(self) -> str:
        return spoken_words(self.transcript)

    @cached_property
    def features(self) -> VoiceFeatures:
        return voice_features(self.clip, self.encoding.voice_layers)

    @cached_property
    def level_db(self) -> float:
        return loudness_db(self.clip.samples / self.clip.gain)

    @property
    def voiceprint(self) -> Voiceprint:
        return Voiceprint(self.level_db, Voiceprints.load().direction(vowel_summary(self.features)))


@dataclass
class Notes:
    """What is kept while one turn is heard again and again as it grows."""

    cuts: list[int] = field(default_factory=list)  # samples. What lies before one is heard once.
    parts: dict[tuple[int, int], list[_Sound]] = field(default_factory=dict)
    guess: tuple[int, ...] = ()  # the tokens last heard
    names: tuple[str, ...] = ()  # that the person is likely to say
    known: KnownVoice | None = None  # with which a distant voice can be told from theirs
    expected: str = ""  # a first word
    # What the last hearing found:
    voiceprint: Voiceprint | None = None
    distant_db: float | None = None  # the level of any distant voice
    is_distant: bool = False  # nobody else spoke


class Listener:
    def __init__(
        self,
        whisper: Recogniser,
        estimator: VoiceEstimator,
        linguist: Recogniser | None = None,
        recogniser: Recogniser | None = None,
    ) -> None:
        """The `linguist` names languages. A `recogniser` gives the words in `whisper`'s place."""
        self._whisper, self.estimator = whisper, estimator
        self._linguist, self._recogniser = linguist, recogniser

    def hear(
        self,
        samples: np.ndarray,
        usual: Register | None = None,
        notes: Notes | None = None,
        with_voice: bool = True,
    ) -> Hearing:
        """One turn, of a person whose `usual` voice may be known."""
        notes = notes or Notes()
        near, distant = _by_distance(self._turn(samples, notes), notes)
        hearing = self._hear(near, usual, with_voice, notes.names)
        if notes.known and (spoken := [sound for sound in near if sound.words]):
            notes.voiceprint = max(spoken, key=_length).voiceprint
        return replace(hearing, set_aside=f"{_words(distant)} {hearing.set_aside}".strip())

    def words(self, samples: np.ndarray, notes: Notes) -> str:
        """Anyone's, in a turn so far. Hearing it whole afterwards is the quicker for this."""
        sounds = self._turn(samples, notes)
        _by_distance(sounds, notes)
        return _words(sounds)

    def follow(self, pieces: Iterable[np.ndarray]) -> Iterator[Passage]:
        """A recording of any length, from pause to pause. Each passage may be another person's."""
        for sound in self._sounds(utterance_clips(pieces), Notes()):
            start, hearing = sound.clip.start, self._hear([sound], None, True)
            if hearing.voice and hearing.language:
                span = start / RATE, (start + _length(sound)) / RATE
                yield Passage(*span, hearing.words, hearing.voice, hearing.language)

    def language_of(self, text: str) -> str | None:
        """Of typed words: English, or else unknown."""
        return ENGLISH if reads_as_english(text, self._whisper.tokenizer) else None

    def _hear(
        self,
        sounds: list[_Sound],
        usual: Register | None,
        with_voice: bool,
        names: Sequence[str] = (),
    ) -> Hearing:
        def voice(parts: list[_Sound]) -> VoiceEstimate | None:
            if not with_voice:
                return None
            return self.estimator.estimate(joined([part.features for part in parts]), usual)

        spoken = [sound for sound in sounds if sound.words]
        if longest := max(spoken or sounds, key=_length, default=None):
            linguist, english = self._linguist, longest.transcript
            if linguist and (language := other_language(linguist, longest.clip.samples, english)):
                return Hearing("", voice([longest]), None, language, "language", _words(spoken))
            if not spoken and self._is_crying(longest):
                return Hearing("", None, misheard="wordless")
            if not spoken and english.no_speech < _SURELY_SPEECH:
                return Hearing("", None, misheard="unsure")
        if not spoken:
            return Hearing("", None)
        last, lengths = spoken[-1], [_length(sound) for sound in spoken]
        cadence = cadence_of(last.clip, last.encoding.voice_layers, last.transcript)
        heard = Hearing(_words(spoken), voice(spoken), cadence, ENGLISH)
        if len(spoken) == 1 and last.transcript.adapted and is_short(last.encoding.voice_layers):
            again = reheard(self._whisper, last.clip.samples, last.encoding, last.transcript, names)
            heard = replace(heard, words=spoken_words(again.best), rivals=again.rivals)
            unsure = again.unsure or _sureness(again.best) < 0
        else:
            sureness = [_sureness(sound.transcript) for sound in spoken]
            unsure = bool(np.average(sureness, 0, lengths) < 0)
        return replace(heard, misheard="unsure") if unsure else heard

    def _is_crying(self, sound: _Sound) -> bool:
        """By the caption of Whisper as published, which has heard far more sounds."""
        if _length(sound) < _SUSTAINED:
            return False
        transcript = sound.transcript
        if transcript.adapted or self._recogniser:
            transcript = self._whisper.transcribe(sound.encoding, may_adapt=False)
        return not spoken_words(transcript) and tells_of_crying(transcript.text)

    def _turn(self, samples: np.ndarray, notes: Notes) -> list[_Sound]:
        cuts = {cut for cut in notes.cuts if cut < len(samples)}
        if notes.known and (start := notes.known.steps_in(samples)):
            cuts.add(start)
        spans = list(pairwise([0, *sorted(cuts), len(samples)]))
        notes.parts = {span: notes.parts[span] for span in spans if span in notes.parts}
        for start, end in spans:
            if (start, end) not in notes.parts:
                notes.parts[start, end] = [*self._sounds(speech_clips(samples[start:end]), notes)]
        return [part for span in spans for part in notes.parts[span]]

    def _sounds(self, clips: Iterable[Clip], notes: Notes) -> Iterator[_Sound]:
        guess, recogniser = notes.guess, self._recogniser or self._whisper
        for clip in clips:
            encoding = self._whisper.encode(clip.samples)
            for_words = self._recogniser.encode(clip.samples) if self._recogniser else encoding
            transcript = recogniser.transcribe(for_words, guess, notes.names, notes.expected)
            if notes.expected and transcript.adapted:
                transcript = expected_after_all(
                    recogniser, clip.samples, transcript, notes.expected
                )
            notes.guess, guess = transcript.tokens, ()
            yield _Sound(clip, encoding, transcript)


def _by_distance(sounds: list[_Sound], notes: Notes) -> tuple[list[_Sound], list[_Sound]]:
    """The near sounds and the distant ones, which are noted too."""
    near, distant, known = list[_Sound](), list[_Sound](), notes.known
    for sound in sounds:
        faint = known and known.is_faint(sound.level_db)
        far = known and faint and known.is_distant(sound.voiceprint, Voiceprints.load())
        (distant if far else near).append(sound)
    notes.distant_db = max((sound.level_db for sound in distant if sound.words), default=None)
    notes.is_distant = bool(distant) and not near
    return near, distant


def _sureness(transcript: Transcript) -> float:
    return transcript.log_probability - (_UNSURE_ADAPTED if transcript.adapted else _UNSURE)


def _length(sound: _Sound) -> int:
    return len(sound.clip.samples)


def _words(sounds: Sequence[_Sound]) -> str:
    return " ".join(sound.words for sound in sounds if sound.words)
