"""Guessing how a reply goes on, so that one pass of the model can check several tokens.

The model still chooses each token.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from model_kit.tensors import Tokens

SHIPPED_PHRASES = Path(__file__).with_name("phrases.json")
LONGEST_CUE = 3  # tokens
START = "\n"
# One more token in a pass costs an eighth of a pass, and the table's probabilities are optimistic.
_WORTH_CHECKING = 0.3

Phrases = dict[str, dict[str, float]]  # after these tokens' text, each likely token's probability


class NgramDraft:
    def __init__(self, texts: list[str], table: Path = SHIPPED_PHRASES) -> None:
        self._texts = texts
        tokens = {text: token for token, text in enumerate(texts)}
        phrases: Phrases = json.loads(table.read_bytes())
        self._after = {
            cue: [(tokens[text], prob) for text, prob in probs.items() if text in tokens]
            for cue, probs in phrases.items()
        }

    def continuations(self, reply: Tokens, chance: float = 1.0) -> Iterator[Tokens]:
        """Up to the end of a sentence. Each comes after the one that it extends."""
        pieces = [START, *(self._texts[token] for token in reply)]
        if reply and pieces[-1] == START:
            return
        cues = ("".join(pieces[-length:]) for length in range(LONGEST_CUE, 0, -1))
        cue = next((cue for cue in cues if cue in self._after), "")
        for token, prob in self._after[cue]:
            if chance * prob >= _WORTH_CHECKING:
                yield [*reply, token]
                if self._texts[token] not in ".!":
                    yield from self.continuations([*reply, token], chance * prob)
