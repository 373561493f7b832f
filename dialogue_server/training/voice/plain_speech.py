"""Emotional sentences in level, synthesised voices.

The actors repeat a few sentences, and an estimator that has heard only those calls ordinary fluent
speech angry. These clips teach it that new words, however charged, can be said neutrally.
"""

import random
from pathlib import Path

import numpy as np

from audio_affect.estimator import VOICE_EMOTIONS
from audio_affect.synthesis import Synthesiser
from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.training.corpora import empathetic_dialogues
from dialogue_server.training.voice.recordings import Recording

_SPEAKERS = ("ljspeech", "john")
_SHARES = np.array([float(name == NEUTRAL) for name in VOICE_EMOTIONS])


def plain_readings(data: Path, folder: Path, per_speaker: int) -> list[Recording]:
    openings = (dialogue.exchanges[0].said for dialogue in empathetic_dialogues(data, "train"))
    sentences = [text for text in openings if 10 < len(text) < 80]
    folder.mkdir(parents=True, exist_ok=True)
    readings = []
    for speaker in _SPEAKERS:
        synthesiser, rng = Synthesiser(speaker), random.Random(speaker)
        for number in range(per_speaker):
            text, rate = rng.choice(sentences), rng.uniform(0.85, 1.15)
            path = folder / f"{speaker}-{number}.wav"
            if not path.exists():
                (folder / "partial").write_bytes(synthesiser.wav(text, rate))
                (folder / "partial").replace(path)
            readings.append(Recording(path, speaker, NEUTRAL, _SHARES))
    return readings
