"""Speculative decoding's draft. A pass over two tokens costs little more than a pass over one.

The model still chooses each token.
"""

from pathlib import Path

from dialogue_server.agent.ngram_draft import NgramDraft
from dialogue_server.writers.default.prompt import ChatFormat
from model_kit.tensors import Tokens

WRITER_PHRASES = Path(__file__).with_name("phrases.json")
_CUE = 2  # tokens


class Guesser:
    def __init__(self, chat: ChatFormat) -> None:
        self._writable, self._phrases = chat.writable, NgramDraft(chat.texts, WRITER_PHRASES)

    def after(self, prompt: Tokens, reply: Tokens) -> Tokens:
        """What last followed the same tokens in the prompt, or else a common phrase's next word."""
        tokens = prompt + reply
        cue = tokens[-_CUE:]
        for start in range(len(tokens) - _CUE - 1, -1, -1):
            if tokens[start] == cue[0] and tokens[start : start + _CUE] == cue:
                return [tokens[start + _CUE]]
        indices = self._writable.searchsorted(reply).clip(max=len(self._writable) - 1).tolist()
        likely = next(self._phrases.continuations(indices), [])
        return [int(self._writable[index]) for index in likely[len(reply) :]]
