"""Putting a yes-or-no question about a turn to the base model, after worked examples.

The small encoders are quick, but do not know that a budgie is no cat, or that a perm is no set.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dialogue_server.text import plain
from dialogue_server.writers.default.model import Model
from model_kit.tensors import Tokens

_FRAME = """\
<|im_start|>system
## Metadata

Reasoning Mode: /no_think

<|im_start|>user
{}<|im_end|>
<|im_start|>assistant
<think>

</think>
"""
_YES, _NO = " Yes", " No"
_MOST_CHARACTERS = 240  # of either text, since each token adds to the wait

Verify = Callable[[str], float]


class Task(NamedTuple):
    name: str  # of its cached file
    instruction: str
    said: str  # a template for the turn
    candidate: str  # and for the text that is judged beside it
    examples: str  # model-written: turn | text | verdict


class Verifier:
    def __init__(self, model: Model, task: Task) -> None:
        self._model, self._task, self._encode = model, task, model.format.encode
        rows = (line.split(" | ") for line in task.examples.splitlines())
        shown = (
            f"{task.said.format(said)}{task.candidate.format(text)} {right}\n\n"
            for said, text, right in rows
        )
        self._prefix = self._encode(_FRAME.format(task.instruction) + "".join(shown))
        self._held = model.read_once(task.name, self._prefix)
        verdicts = [self._encode(verdict)[0] for verdict in (_YES, _NO)]
        self._yes, self._no = np.searchsorted(model.format.writable, verdicts)

    def of(self, said: str) -> Verify:
        """From a text to the log odds of a yes. The turn is read once for them all."""
        cache = self._model.plain_cache(self._prefix, self._held)
        asked = self._prefix + self._filled(self._task.said, said[-_MOST_CHARACTERS:])

        def verify(text: str) -> float:
            candidate = self._filled(self._task.candidate, text[:_MOST_CHARACTERS])
            logits = cache.logits_after(asked + candidate, [])
            return float(logits[self._yes] - logits[self._no])

        return verify

    def _filled(self, template: str, text: str) -> Tokens:
        return self._encode(template.format(plain(text)))
