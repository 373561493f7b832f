"""Asking the base model whether a text answers a question.

The reader is quick, but does not know that a budgie is no cat, or that a perm is no set.
"""

from collections.abc import Callable

import numpy as np

from dialogue_server.text import plain
from dialogue_server.writers.default.model import Model
from model_kit.tensors import Tokens

_TASK = """\
<|im_start|>system
## Metadata

Reasoning Mode: /no_think

<|im_start|>user
For each question, say whether the fact gives the very thing that is asked for. \
A fact about something else, or one that lacks the detail, does not.<|im_end|>
<|im_start|>assistant
<think>

</think>
"""
_QUESTION, _FACT, _YES, _NO = "Question: {}\n", "Fact: {}\nAnswers it:", " Yes", " No"
# Model-written.
_EXAMPLES = """\
What day's the lady in to do our hair? | The hairdresser comes on Wednesday mornings. | Yes
What day is the window cleaner in? | The hairdresser comes on Wednesday mornings. | No
Is the manager in today? | The home manager is Denise Holloway. | No
I'm gasping for a ciggie. | Smoking is only allowed in the courtyard shelter. | Yes
What did I do for a living? | I drove a lorry for thirty years. | Yes
Why do dogs wag their tails? | The therapy dog visits on Mondays. | No
Can she keep her earrings in for surgery? | Nail polish must be removed before surgery. | No
Do I need to bring diapers? | Nappies and wipes are provided by the nursery. | Yes
Who runs this place, then? | The home manager is Denise Holloway. | Yes
How much is a first class stamp? | Stamps can be bought from the administrator. | No
Has my order been sent? | Orders are sent out on Fridays. | No
How do I get to the top floor without climbing? | \
The lift is at the end of the green corridor. | Yes
What's my brother called? | My sister Ann lives in Leeds. | No
Is seven too late for my son to pop in? | Visitors may come at any time before nine at night. | Yes
Can I keep candy by my bunk? | No food is allowed in cabins. | Yes
Who is driving the minibus tomorrow? | The handyman is Colin. | No"""
_MOST_CHARACTERS = 240  # of either, since each token adds to the wait

Verify = Callable[[str], float]


class Verifier:
    def __init__(self, model: Model) -> None:
        self._model, self._encode = model, model.format.encode
        rows = (line.split(" | ") for line in _EXAMPLES.splitlines())
        shown = (
            f"{_QUESTION.format(q)}{_FACT.format(fact)} {right}\n\n" for q, fact, right in rows
        )
        self._prefix = self._encode(_TASK + "".join(shown))
        self._held = model.read_once("verifier", self._prefix)
        verdicts = [self._encode(verdict)[0] for verdict in (_YES, _NO)]
        self._yes, self._no = np.searchsorted(model.format.writable, verdicts)

    def of(self, said: str) -> Verify:
        """From a text to the log odds that it answers. The question is read once for them all."""
        cache = self._model.plain_cache(self._prefix, self._held)
        asked = self._prefix + self._filled(_QUESTION, said[-_MOST_CHARACTERS:])

        def verify(text: str) -> float:
            logits = cache.logits_after(asked + self._filled(_FACT, text[:_MOST_CHARACTERS]), [])
            return float(logits[self._yes] - logits[self._no])

        return verify

    def _filled(self, template: str, text: str) -> Tokens:
        return self._encode(template.format(plain(text)))
