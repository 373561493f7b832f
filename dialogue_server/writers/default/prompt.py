"""The default writer's prompt, shared by training and serving. It only ever grows at its end.

After the instructions, the model's one answer is the whole conversation, as a script:

    (The robot's name is Pepper.)
    Person: My dog died last night. [sad]
    Robot: I'm so sorry. What was his name?

A turn of the chat template would cost five more tokens, and would call up the model's manner as an
assistant. No text placed in a line can hold a newline or a control token.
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

<|im_start|>user
Write the conversation.<|im_end|>
<|im_start|>assistant
<think>

</think>
"""
# Speakable, in the Latin alphabet. The output layer holds no other token, and is a third smaller.
_WRITABLE = re.compile(r"[A-Za-z0-9\u00c0-\u024f .,!?'\u2019-]+|[.!?]?\n|<\|im_end\|>")
_MAX_LINE_TOKENS = 160  # each adds to the wait for the reply, so a longer line loses its middle


class ScriptFormat:
    def __init__(self, base_model: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(model_file(base_model, "tokenizer.json")))
        everything = [[token] for token in range(self._tokenizer.get_vocab_size())]
        texts = self._tokenizer.decode_batch(everything, skip_special_tokens=False)
        self.writable = np.flatnonzero([bool(_WRITABLE.fullmatch(text)) for text in texts])
        # The end of the script ends a line too.
        self.texts = [texts[token].replace("<|im_end|>", "\n") for token in self.writable]
        self.prefix = self._encode(_PREFIX)

    def header(self, robot_name: str, knowledge: Sequence[str] = ()) -> Tokens:
        lines = [f"The robot's name is {robot_name}.", *knowledge]
        return [token for line in lines for token in self._line(f"({plain(line)})\n")]

    def opening(self, words: str) -> Tokens:
        """The person's line, as far as it has come."""
        return self._line(f"Person: {plain(words)}".strip())

    def question(self, said: str, note: str) -> Tokens:
        """The person's line, and all that comes before the reply."""
        line = f"Person: {plain(said)} [{note}]\n" if note else f"Person: {plain(said)}\n"
        return (self._line(line) if said else []) + self._encode("Robot:")

    def reply(self, text: str) -> Tokens:
        return self._line(f" {plain(text) or '...'}\n")

    def exchange(self, said: str, note: str, reply: str) -> Tokens:
        return self.question(said, note) + self.reply(reply)

    def _line(self, text: str) -> Tokens:
        tokens, half = self._encode(text), _MAX_LINE_TOKENS // 2
        return tokens if len(tokens) <= _MAX_LINE_TOKENS else tokens[:half] + tokens[-half:]

    def _encode(self, text: str) -> Tokens:
        return self._tokenizer.encode(text, add_special_tokens=False).ids
