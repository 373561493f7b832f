"""The default writer's prompt, shared by training and serving. It only ever grows at its end.

It is SmolLM3's own chat template, with thinking off. A plain script of the conversation is nine
tokens a turn shorter, but the model then tends to say the person's words back to them. No text
placed in a message can hold a newline or a control token.
"""

import re
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from dialogue_server.writers.instructions import INSTRUCTIONS, plain
from model_kit.hub import model_file
from model_kit.tensors import Tokens

_PREFIX = f"""\
<|im_start|>system
## Metadata

Reasoning Mode: /no_think

## Custom Instructions

{INSTRUCTIONS}
"""
_USER, _END = "<|im_start|>user\n", "<|im_end|>"
_ASSISTANT = "<|im_start|>assistant\n<think>\n\n</think>\n"
CALL = "<tool_call>"
_SPOKEN = r"[A-Za-z0-9\u00c0-\u024f .,!?'\u2019-]+|[.!?]?\n|<\|im_end\|>"  # the Latin alphabet
# The output layer holds no other token, and is a quarter smaller.
_WRITABLE = re.compile(rf"{_SPOKEN}|[ -;=?-~]+\n?|{CALL}")
_MAX_LINE_TOKENS = 160  # each adds to the wait for the reply, so a longer line loses its middle


class ChatFormat:
    def __init__(self, base_model: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(model_file(base_model, "tokenizer.json")))
        everything = [[token] for token in range(self._tokenizer.get_vocab_size())]
        texts = self._tokenizer.decode_batch(everything, skip_special_tokens=False)
        self.writable = np.flatnonzero([bool(_WRITABLE.fullmatch(text)) for text in texts])
        # A reply ends with its message or its line, whichever comes first.
        self.texts = [texts[token].replace(_END, "\n") for token in self.writable]
        self.unspoken = np.flatnonzero([not re.fullmatch(_SPOKEN, text) for text in self.texts])
        self.prefix = self._encode(_PREFIX)

    def header(self, robot_name: str, knowledge: Sequence[str] = ()) -> Tokens:
        lines = [f"Your name is {robot_name}.", *knowledge]
        return [token for line in lines for token in self._line(f"{plain(line)}\n\n")]

    def opening(self, words: str) -> Tokens:
        """The person's message, as far as it has come."""
        return self._encode(_USER) + self._line(plain(words))

    def question(self, said: str, note: str) -> Tokens:
        """The person's message, and all that comes before the reply."""
        asked = self.opening(said) + self._encode(f" [{note}]{_END}\n" if note else f"{_END}\n")
        return (asked if said else []) + self._encode(_ASSISTANT)

    def reply(self, text: str) -> Tokens:
        return self._line(plain(text) or "...") + self._encode(_END)

    def exchange(self, said: str, note: str, reply: str) -> Tokens:
        return self.question(said, note) + self.reply(reply) + self._encode("\n")

    def _line(self, text: str) -> Tokens:
        tokens, half = self._encode(text), _MAX_LINE_TOKENS // 2
        return tokens if len(tokens) <= _MAX_LINE_TOKENS else tokens[:half] + tokens[-half:]

    def _encode(self, text: str) -> Tokens:
        return self._tokenizer.encode(text, add_special_tokens=False).ids
