"""What the agent trains on: the corpus, bent towards what a live robot hears."""

import random
import re
from dataclasses import replace

from dialogue_server.training.corpora import Dialogue

_SITUATION_RATE = 0.5  # a live robot has no situation text
_RECOGNISER_RATE = 0.15
_WRONG_WORD_RATE = 0.03
_SPLICE_RATE = 0.12


def vary(dialogues: list[Dialogue], rng: random.Random) -> list[Dialogue]:
    """Shuffle, drop situations, roughen some text, and run some dialogues on from others."""
    vocabulary = [word for d in dialogues[:500] for word in d.exchanges[0].said.lower().split()]
    varied: list[Dialogue] = []
    spliced = True
    for dialogue in rng.sample(dialogues, len(dialogues)):
        if rng.random() >= _SITUATION_RATE:
            dialogue = replace(dialogue, situation=None)
        if rng.random() < _RECOGNISER_RATE:
            exchanges = tuple(
                replace(exchange, said=_as_recognised(exchange.said, vocabulary, rng))
                for exchange in dialogue.exchanges
            )
            dialogue = replace(dialogue, exchanges=exchanges)
        # A change of subject and mood teaches the heads to follow the latest turn.
        spliced = not spliced and not dialogue.situation and rng.random() < 2 * _SPLICE_RATE
        if spliced:
            dialogue = splice(varied.pop(), dialogue)
        varied.append(dialogue)
    return varied


def splice(first: Dialogue, second: Dialogue) -> Dialogue:
    return Dialogue(first.exchanges + second.exchanges, first.situation)


def _as_recognised(text: str, vocabulary: list[str], rng: random.Random) -> str:
    words = [rng.choice(vocabulary) if rng.random() < _WRONG_WORD_RATE else w for w in text.split()]
    return re.sub(r"[^\w' {}]", " ", " ".join(words).lower()).strip() or text
