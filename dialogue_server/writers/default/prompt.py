"""The default writer's prompt, shared by training and serving. It only ever grows at its end.

It is SmolLM3's own chat template, with thinking off. The empty thought costs five tokens a turn,
but without it the model's first word is noise. No text placed in a message can hold a newline or a
control token.
"""

import json
import re
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from dialogue_server.persona.tools import Tool, ToolCall
from dialogue_server.text import plain
from dialogue_server.writers.default.signatures import signatures
from dialogue_server.writers.instructions import INSTRUCTIONS
from model_kit.hub import model_file
from model_kit.tensors import Tokens

_SYSTEM, _USER, _END = "<|im_start|>system\n", "<|im_start|>user\n", "<|im_end|>"
_ASSISTANT = "<|im_start|>assistant\n<think>\n\n</think>\n"
_PREFIX = f"""\
{_SYSTEM}## Metadata

Reasoning Mode: /no_think

## Custom Instructions

{INSTRUCTIONS}
"""
CALL = "<tool_call>"
# The model was trained on these very words.
_TOOLS = """\
### Tools

You may call one or more functions to assist with the user query.
You are provided with function signatures within <tools></tools> XML tags:

<tools>
{}
</tools>

For each function call, return a json object with function name and arguments within \
<tool_call></tool_call> XML tags:
<tool_call>
{{"name": <function-name>, "arguments": <args-json-object>}}
</tool_call>

<|im_end|>
"""
_SPOKEN = r"[A-Za-z0-9\u00c0-\u024f .,!?'\u2019-]+|[.!?]?\n|<\|im_end\|>"  # the Latin alphabet
# The output layer holds no other token, and is a quarter smaller.
_WRITABLE = re.compile(rf"{_SPOKEN}|[ -;=?-~]+\n?|{CALL}")
# Each token adds to a wait, so a longer text loses its middle.
_MAX_LINE_TOKENS, _MAX_NOTE_TOKENS, _MAX_PARAGRAPH_TOKENS, _MAX_HEADER_TOKENS = 160, 320, 800, 1100
_MAX_TOOL_TOKENS = 1200


class ChatFormat:
    def __init__(self, base_model: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(model_file(base_model, "tokenizer.json")))
        everything = [[token] for token in range(self._tokenizer.get_vocab_size())]
        texts = self._tokenizer.decode_batch(everything, skip_special_tokens=False)
        self.writable = np.flatnonzero([bool(_WRITABLE.fullmatch(text)) for text in texts])
        # A reply ends with its message or its line, whichever comes first.
        self.texts = [texts[token].replace(_END, "\n") for token in self.writable]
        self.unspoken = np.flatnonzero([not re.fullmatch(_SPOKEN, text) for text in self.texts])
        self.prefix = self.encode(_PREFIX)

    def header(self, paragraphs: Sequence[str], tools: Sequence[Tool] = ()) -> Tokens:
        """The rest of the system message, after the `prefix`."""
        parts = (self._within(f"{plain(p)}\n\n", _MAX_PARAGRAPH_TOKENS) for p in paragraphs)
        header = _cut([token for part in parts for token in part], _MAX_HEADER_TOKENS)
        if not tools:
            return header
        listed = signatures(tools, lambda text: len(self.encode(text)) <= _MAX_TOOL_TOKENS)
        return header + self.encode(_TOOLS.format(listed))

    def system(self, text: str) -> Tokens:
        return self.encode(_SYSTEM) + self._within(plain(text)) + self.encode(f"{_END}\n")

    def opening(self, words: str) -> Tokens:
        """The person's message, as far as it has come."""
        return self.encode(_USER) + self._within(plain(words))

    def question(self, said: str, notes: str) -> Tokens:
        """The person's message with its bracketed `notes`, and all that comes before the reply."""
        noted = self.opening(said) + self._within(notes, _MAX_NOTE_TOKENS)
        asked = noted + self.encode(f"{_END}\n") if said or notes else []
        return asked + self.encode(_ASSISTANT)

    def reply(self, text: str, calls: Sequence[ToolCall] = ()) -> Tokens:
        spoken = self._within(plain(text) or ("" if calls else "..."))
        return spoken + [token for call in calls[:1] for token in self._call(call)] + self._end()

    def exchange(self, said: str, notes: str, reply: str, calls: Sequence[ToolCall] = ()) -> Tokens:
        return self.question(said, notes) + self.reply(reply, calls) + self.encode("\n")

    def encode(self, text: str) -> Tokens:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _call(self, call: ToolCall) -> Tokens:
        body = f'{{"name": {json.dumps(call.name)}, "arguments": {call.arguments}}}'
        line = " ".join(body.replace("<", "(").replace(">", ")").split())
        return self.encode(f"{CALL}\n") + self._within(f"{line}\n") + self.encode("</tool_call>")

    def _end(self) -> Tokens:
        return self.encode(_END)

    def _within(self, text: str, most: int = _MAX_LINE_TOKENS) -> Tokens:
        return _cut(self.encode(text), most)


def _cut(tokens: Tokens, most: int) -> Tokens:
    return tokens if len(tokens) <= most else tokens[: most // 2] + tokens[-most // 2 :]
