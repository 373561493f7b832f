"""Fit the agent's second opinion on emotions: `empathos train opinion`."""

import random
from pathlib import Path

from dialogue_server.affect.circumplex import EMOTIONS, NEUTRAL
from dialogue_server.training.classifier import Task, fit_classifier
from dialogue_server.training.corpora import empathetic_dialogues, neutral_turns
from dialogue_server.training.written import written_dialogues

_LATER_TURNS, _NEUTRAL_TURNS = 5000, 4500
_MAX_WORDS = 50


def train_opinion(data: Path, out: Path, device: str) -> Path:
    rng = random.Random(0)
    corpus = empathetic_dialogues(data, "train")
    examples = [
        (text, d.exchanges[0].emotion)
        for d in corpus
        for text in (d.situation, d.exchanges[0].said)
        if text
    ]
    # Later turns say little of the feeling, which is worth learning too.
    later = [(e.said, e.emotion) for d in corpus for e in d.exchanges[1:]]
    examples += rng.sample(later, _LATER_TURNS)
    examples += [(t, NEUTRAL) for t in rng.sample(neutral_turns(data, "train"), _NEUTRAL_TURNS)]
    examples += [
        (exchange.said.replace("{name}", "Pepper"), exchange.emotion)
        for dialogue in written_dialogues()
        for exchange in dialogue.exchanges
    ]
    short = [(" ".join(text.split()[:_MAX_WORDS]), emotion) for text, emotion in examples]
    task = Task("intfloat/e5-small-v2", 3, 1.2e-3, EMOTIONS, [short])
    path = out / "opinion.safetensors"
    fit_classifier(task, out / "opinion.pt", device).save(path, "opinion")
    return path
