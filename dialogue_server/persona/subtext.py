"""What a turn means beneath its words: a hinted death, sarcasm, a brave face."""

from collections.abc import Sequence

import numpy as np

from dialogue_server.persona.heads import Heads
from dialogue_server.text import words_of

_PAINFUL = """\
grief fading confused sarcasm diminished excluded lonely masking ashamed guilty avoiding worried
home_strife homesick heartbroken wronged drained worthless disappointed unwell bittersweet"""
_OTHERS = """\
attached glad reminiscing joking pretending plain
asks_fault asks_advice asks_promise asks_robot asks_joke asks_story asks_magic asks_fact
corrects closing"""
PAINFUL = tuple(_PAINFUL.split())
MEANINGS = (*PAINFUL, *_OTHERS.split())
_RECENCY = (1, 0.6, 0.4)  # the weight of each earlier turn, the latest first
_CONTEXT_WEIGHT = 0.5


def subtext_of(heads: Heads, said: str, earlier: Sequence[str]) -> dict[str, float]:
    if not words_of(said):
        return {}
    probs = heads.probs("subtext", subtext_inputs(heads, said, earlier))
    return dict(zip(MEANINGS, probs.tolist(), strict=True))


def subtext_inputs(heads: Heads, said: str, earlier: Sequence[str]) -> np.ndarray:
    recent = [text for text in reversed(earlier) if text][: len(_RECENCY)]
    own, *others = heads.vectors([said, *recent])
    context = np.average(others, 0, _RECENCY[: len(others)]) if others else 0 * own
    return np.concatenate([own, _CONTEXT_WEIGHT * context], dtype=np.float32)
