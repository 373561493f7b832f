"""What the agent trains on: the corpus, bent towards what a live robot hears."""

import random
import re
from dataclasses import replace

from dialogue_server.training.corpora import Dialogue

_SITUATION_RATE = 0.5  # a live robot has no situation text
_RECOGNISER_RATE = 0.25
_WRONG_WORD_RATE = 0.05  # about our own recogniser's
_SPLICE_RATE = 0.15


def vary(dialogues: list[Dialogue], rng: random.Random) -> list[Dialogue]:
    """Shuffle, drop situations, roughen some text, and run some dialogues on from others."""
    vocabulary = vocabulary_of(dialogues)
    varied: list[Dialogue] = []
    spliced = True
    for dialogue in rng.sample(dialogues, len(dialogues)):
        if rng.random() >= _SITUATION_RATE:
            dialogue = replace(dialogue, situation=None)
        if rng.random() < _RECOGNISER_RATE:
            dialogue = recognised(dialogue, vocabulary, rng)
        # A change of subject and mood teaches the heads to follow the latest turn.
        spliced = not spliced and not dialogue.situation and rng.random() < 2 * _SPLICE_RATE
        if spliced:
            dialogue = splice(varied.pop(), dialogue)
        varied.append(dialogue)
    return varied


def splice(first: Dialogue, second: Dialogue) -> Dialogue:
    return Dialogue(first.exchanges + second.exchanges, first.situation)


def vocabulary_of(dialogues: list[Dialogue]) -> list[str]:
    return [word for d in dialogues[:500] for word in d.exchanges[0].said.lower().split()]


def recognised(dialogue: Dialogue, vocabulary: list[str], rng: random.Random) -> Dialogue:
    """The person's turns without case or punctuation, and with some wrong words."""
    exchanges = (replace(e, said=misheard(e.said, vocabulary, rng)) for e in dialogue.exchanges)
    return replace(dialogue, exchanges=tuple(exchanges))


def misheard(text: str, vocabulary: list[str], rng: random.Random) -> str:
    words = [rng.choice(vocabulary) if rng.random() < _WRONG_WORD_RATE else w for w in text.split()]
    return re.sub(r"[^\w' {}]", " ", " ".join(words).lower()).strip() or text
