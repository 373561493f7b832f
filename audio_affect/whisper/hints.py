"""Contextual biasing: names that the conversation knows get a bonus as Whisper decodes.

A prompt would do the same, but it costs a pass, and Whisper repeats its prompt when it hears noise.
"""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

# In log probability. A name must be nearly heard to be begun, and is then spelt as it is known.
_TO_BEGIN, _TO_GO_ON = 2.0, 4.0


class Hints:
    def __init__(self, names: Sequence[str], tokenizer: Tokenizer, expected: str = "") -> None:
        """The `expected` word is far likelier than any other to come first."""
        self._expected = tokenizer.encode(f" {expected}".rstrip(), add_special_tokens=False).ids[:1]
        self._spellings = [
            tokenizer.encode(f" {name}", add_special_tokens=False).ids for name in names
        ]

    def favoured(self, choices: np.ndarray, tokens: list[int]) -> np.ndarray:
        """The log probabilities of what follows `tokens`, with the bonuses."""
        bonuses = {spelling[0]: _TO_BEGIN for spelling in self._spellings}
        for spelling in self._spellings:
            begun = (n for n in range(1, len(spelling)) if tokens[-n:] == spelling[:n])
            bonuses |= {spelling[n]: _TO_GO_ON for n in begun}
        bonuses |= dict.fromkeys([] if tokens else self._expected, _TO_GO_ON)
        raised = choices.copy() if bonuses else choices
        for token, bonus in bonuses.items():
            if token < len(raised):
                raised[token] += bonus
        return raised
