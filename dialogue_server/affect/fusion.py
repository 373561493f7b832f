"""One estimate from the words and the voice. `empathos train fusion` fits the constants."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from scipy.special import expit, ndtr, softmax

from dialogue_server.affect.circumplex import EMOTIONS, NEUTRAL, SERVING_TABLE
from dialogue_server.affect.estimates import Affect, Estimate, VoiceAffect
from model_kit.errors import SetupError

SHIPPED_FUSION = Path(__file__).with_name("fusion.json")

_POINTS = np.array([SERVING_TABLE[name] for name in EMOTIONS])
_UNPLEASANT = _POINTS[:, 0] < 0
_NEUTRAL = EMOTIONS.index(NEUTRAL)
_SUBDUED = [EMOTIONS.index("sad"), EMOTIONS.index("disgusted")]
# Joy, fear and anger are all loud, and are taken for one another. This power asks far more of them.
_RAISED_VOICE = 5
# Where cheerful words hide distress, how much of the say goes to the voice.
_BELIED = 0.8
_SOME_CHEER = 0.3  # a chance from which a bright voice no longer moves sad words

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class Sides:
    """A row an utterance. Probabilities are over EMOTIONS; points and errors over the two axes."""

    text_probs: np.ndarray
    text_point: np.ndarray
    voice_probs: np.ndarray
    voice_point: np.ndarray
    voice_error: np.ndarray

    @classmethod
    def of(cls, texts: list[Estimate], voices: list[VoiceAffect]) -> Self:
        def probs_and_points(side: list[Estimate] | list[VoiceAffect]) -> list[np.ndarray]:
            probs = [[one.emotions.get(name, 0) for name in EMOTIONS] for one in side]
            return [np.array(probs), np.array([(one.valence, one.arousal) for one in side])]

        errors = np.array([(voice.valence_error, voice.arousal_error) for voice in voices])
        text_probs, text_point = probs_and_points(texts)
        voice_probs, voice_point = probs_and_points(voices)
        return cls(text_probs, text_point, voice_probs, voice_point, errors)

    def conflicts(self) -> tuple[np.ndarray, np.ndarray]:
        """From 0 to 1: that calm words hide distress, and that sad ones are said with cheer."""
        valence, error = self.voice_point[:, 0], self.voice_error[:, 0]
        unpleasant, voice = self.text_probs @ _UNPLEASANT, self.voice_probs
        lean = 2 * ndtr(valence / error) - 1  # nothing for a voice that could be either
        darker, brighter = (1 - unpleasant) * (-lean).clip(0), unpleasant * lean.clip(0)
        subdued = darker * voice[:, _SUBDUED].sum(1)
        hidden_distress = np.maximum(subdued, (darker * (voice @ _UNPLEASANT)) ** _RAISED_VOICE)
        return hidden_distress, (brighter * (voice @ (_POINTS[:, 0] > 0))) ** _RAISED_VOICE


class Fusion(BaseModel):
    # Added to each side's own doubt on each axis, as standard deviations.
    text_error: tuple[_Positive, _Positive] = (0.2, 0.3)
    voice_error: tuple[_Positive, _Positive] = (0.4, 0.2)
    # People tell of grief in a level voice, and say "I'm fine" whatever they feel. So a side that
    # is neutral is weak evidence, and these say how fast it weakens.
    level_voice: _Positive = 2
    plain_words: _Positive = 1
    reach: _Positive = 0.7  # how far a voice goes towards its emotion's point
    spread: _Positive = 0.2  # how far one emotion's voices stray from there
    conflict: Annotated[float, Field(gt=0, le=1)] = 0.4  # from which `mismatch` is set

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig"), extra="forbid")
        except (OSError, UnicodeError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "not fusion's constants"
            raise SetupError(
                f"Cannot read {path} ({cause}): point to a file written by `empathos train fusion`."
            ) from error

    def fuse(self, text: Estimate | None, voice: VoiceAffect | None) -> Affect:
        if text is None or voice is None:
            alone = text
            if voice:
                emotions = dict.fromkeys(EMOTIONS, 0.0) | voice.emotions
                alone = Estimate.of(emotions, voice.valence, voice.arousal)
            return Affect(text=text, voice=voice, fused=alone)
        (probs,), (point,), (mismatch,) = self.weigh(Sides.of([text], [voice]))
        fused = Estimate.of(dict(zip(EMOTIONS, probs.tolist(), strict=True)), *point.tolist())
        return Affect(text=text, voice=voice, fused=fused, mismatch=bool(mismatch))

    def weigh(self, sides: Sides) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The fused probabilities and points, and where the sides clearly disagree."""
        text, voice = sides.text_probs, sides.voice_probs
        expressive = (1 - voice[:, [_NEUTRAL]]).clip(1e-4) ** self.level_voice
        plain = text[:, [_NEUTRAL]]
        torn = (text @ _POINTS**2 - (text @ _POINTS) ** 2).clip(0)
        text_precision = 1 / (torn + np.square(self.text_error) + (self.plain_words * plain) ** 2)
        voice_precision = expressive / (sides.voice_error**2 + np.square(self.voice_error))
        pull = voice_precision / (voice_precision + text_precision)

        # The words' emotions, by how well each would explain this voice.
        gaps = self.reach * _POINTS - sides.voice_point[:, None]
        misfit = (gaps**2 / (sides.voice_error[:, None] ** 2 + self.spread**2)).sum(2) / 2
        explained = softmax(np.log(text + 1e-6) - expressive * misfit, 1)

        hidden_distress, odd_cheer = sides.conflicts()
        belied = _BELIED * expit(30 * (hidden_distress[:, None] - self.conflict) + 2)
        # A bright voice never turns sad words into a cause for celebration.
        kept = np.where(odd_cheer[:, None] > _SOME_CHEER**_RAISED_VOICE, text, explained)
        say = np.maximum(belied, plain * expressive)
        probs = (1 - say) * kept / kept.sum(1, keepdims=True) + say * voice
        point = sides.text_point + np.maximum(pull, belied) * (sides.voice_point - sides.text_point)
        mismatch = np.maximum(hidden_distress, odd_cheer) >= self.conflict
        return probs / probs.sum(1, keepdims=True), point, mismatch
