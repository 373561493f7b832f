"""Sentences in level, synthesised voices.

The actors repeat a few sentences, and an estimator that has heard only those calls ordinary fluent
speech angry. These clips teach it that any words, however charged, can be said neutrally. Some are
the actors' own sentences, so that it cannot take new words as the sign of a level voice.
"""

import logging
import random
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from audio_affect.synthesis import Synthesiser
from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE
from dialogue_server.training.corpora import empathetic_dialogues
from dialogue_server.training.voice.recordings import Recording
from dialogue_server.training.voice.targets import portrayed

log = logging.getLogger(__name__)

PLAIN = "plain"
_FRACTIONS = {"ljspeech": 0.4, "john": 0.45, "cori": 0.15}  # the last is slow to run
_ACTORS_FRACTION = 0.2


def plain_readings(data: Path, folder: Path, acted: Iterable[str], count: int) -> list[Recording]:
    openings = (dialogue.exchanges[0].said for dialogue in empathetic_dialogues(data, "train"))
    free, fixed = [text for text in openings if 10 < len(text) < 60], sorted(set(acted))
    folder.mkdir(parents=True, exist_ok=True)
    synthesiser, probs, readings = cache(Synthesiser), tuple(portrayed(NEUTRAL).tolist()), []
    log.info("Reading %d sentences in level voices", count)
    for speaker, prob in _FRACTIONS.items():
        rng = random.Random(speaker)
        for number in range(round(prob * count)):
            text = rng.choice((fixed or free) if rng.random() < _ACTORS_FRACTION else free)
            rate, noise = rng.uniform(0.85, 1.15), rng.uniform(0, 0.9)
            path = folder / f"{speaker}-{number}.wav"
            if not path.exists():
                (folder / "partial").write_bytes(synthesiser(speaker).wav(text, rate, noise))
                (folder / "partial").replace(path)
            readings.append(Recording(path, PLAIN, speaker, NEUTRAL, SERVING_TABLE[NEUTRAL], probs))
    return readings
