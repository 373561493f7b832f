"""One estimate from the words and the voice.

The constants are reasoned, not fitted: no corpus at hand labels free speech both ways.
"""

import math

from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE, Point
from dialogue_server.affect.estimates import Affect, Estimate, VoiceAffect

_TEXT_ERROR = Point(valence=0.25, arousal=0.35)  # words tell valence better than arousal
_EMOTION_SPREAD = 0.4  # how far one emotion's voices stray from its place on the circumplex
# Between these probabilities of "neutral", a voice goes from telling nothing to telling fully.
_PLAIN, _EXPRESSIVE = 0.45, 0.1
_CLEAR_VALENCE = 0.3


def fuse(text: Estimate, voice: VoiceAffect | None) -> Affect:
    if voice is None:
        return Affect(text=text, fused=text)
    # People tell of grief in a level voice, so a level voice is no evidence against the words.
    trust = min(max((_PLAIN - voice.emotions[NEUTRAL]) / (_PLAIN - _EXPRESSIVE), 0), 1)
    # Where the words carry no feeling ("I'm fine"), the voice speaks for them.
    unspoken = trust * text.emotions[NEUTRAL]

    weighed = {name: p * _fit(name, voice) ** trust for name, p in text.emotions.items()}
    total = sum(weighed.values())
    emotions = {
        name: min((1 - unspoken) * weight / total + unspoken * voice.emotions.get(name, 0), 1)
        for name, weight in weighed.items()
    }

    def blend(said: float, said_error: float, sounded: float, sounded_error: float) -> float:
        share = trust * said_error**2 / (said_error**2 + sounded_error**2)
        return said + max(share, unspoken) * (sounded - said)

    fused = Estimate.of(
        emotions,
        blend(text.valence, _TEXT_ERROR.valence, voice.valence, voice.valence_error),
        blend(text.arousal, _TEXT_ERROR.arousal, voice.arousal, voice.arousal_error),
    )
    hidden_distress = voice.valence < -_CLEAR_VALENCE and text.valence > -0.1
    odd_cheer = voice.valence > _CLEAR_VALENCE and text.valence < -_CLEAR_VALENCE
    mismatch = trust > 0.5 and (hidden_distress or odd_cheer)
    return Affect(text=text, voice=voice, fused=fused, mismatch=mismatch)


def _fit(emotion: str, voice: VoiceAffect) -> float:
    """How likely this voice is, up to a constant, if the person feels `emotion`."""
    place = SERVING_TABLE[emotion]
    valence = (place.valence - voice.valence) / math.hypot(voice.valence_error, _EMOTION_SPREAD)
    arousal = (place.arousal - voice.arousal) / math.hypot(voice.arousal_error, _EMOTION_SPREAD)
    return math.exp(-(valence**2 + arousal**2) / 2)
