"""Whole turns through recognition: what is not speech, what is plain, and what the words do."""

import io
import random
from pathlib import Path

import numpy as np

from audio_affect.listener import Hearing, Listener
from audio_affect.sound import RATE, decode
from audio_affect.synthesis import Synthesiser
from dialogue_server.affect.circumplex import SERVING_TABLE
from dialogue_server.training.corpora import empathetic_dialogues
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.degradation import fan
from dialogue_server.training.voice.recordings import Recording, drawn, manifest, samples_of

_NEAR_NEUTRAL = 0.35
_FANS, _SENTENCES, _CHARGED = 5, 30, 0.6


def hear_stranger(listener: Listener, clip: Recording, samples: np.ndarray) -> Hearing:
    every = listener.estimator
    listener.estimator = every.stranger_to(clip.person)
    try:
        return listener.hear(samples)
    finally:
        listener.estimator = every


def score(listener: Listener, data: Path, clips: list[Recording]) -> Figures:
    acted = [hear_stranger(listener, clip, samples_of(clip.path)) for clip in drawn(clips, 2)]
    rng = np.random.default_rng(0)
    noises = [samples_of(r["path"]) for r in manifest(data, "noise") if r["category"] != "babble"]
    noises += [np.zeros(3 * RATE, np.float32), *(fan(3 * RATE, rng) / 20 for _ in range(_FANS))]
    read = [listener.hear(samples_of(row["path"])) for row in manifest(data, "librispeech-sample")]
    return {
        "rated clips": _summary(acted, points=False),
        "noise, fans and silence": _summary([listener.hear(n) for n in noises], points=False),
        "read speech": _summary(read),
        **{name: _summary(heard) for name, heard in _charged(listener, data).items()},
    }


def _charged(listener: Listener, data: Path) -> dict[str, list[Hearing]]:
    """One level voice says happy and unhappy things that were not trained on."""
    synthesiser, found = Synthesiser(), {}
    openings = [dialogue.exchanges[0] for dialogue in empathetic_dialogues(data, "test")]
    for name, sign in {"happy words, level voice": 1, "unhappy words, level voice": -1}.items():
        texts = [
            one.said
            for one in openings
            if len(one.said) < 80 and sign * SERVING_TABLE[one.emotion].valence > _CHARGED
        ]
        texts = random.Random(0).sample(texts, min(_SENTENCES, len(texts)))
        found[name] = [listener.hear(decode(io.BytesIO(synthesiser.wav(text)))) for text in texts]
    return found


def _summary(heard: list[Hearing], points: bool = True) -> Figures:
    found = np.array([(one.voice.valence, one.voice.arousal) for one in heard if one.voice])
    figures: Figures = {"clips": len(heard), "with_words": len(found)}
    if points and len(found):
        figures["near_neutral"] = (np.abs(found).max(1) <= _NEAR_NEUTRAL).sum() / len(heard)
        figures["mean_valence"], figures["mean_arousal"] = found.mean(0).tolist()
    return figures
