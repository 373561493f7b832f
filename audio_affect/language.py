"""Whether speech is in another language, by a multilingual Whisper's second opinion.

Alone, it takes many children with an accent for speakers of something else. So it is asked only
when the English recogniser is doubtful, and the more sure that was, the more sure this must be.
"""

import re

import numpy as np
from tokenizers import Tokenizer

from audio_affect.sound import RATE
from audio_affect.whisper.captions import has_spoken_word, tells_of_speech
from audio_affect.whisper.model import Recogniser, Transcript

MODEL, ENGLISH = "openai/whisper-base", "en"

_SHORTEST, _LONGEST = RATE, 5 * RATE  # samples. Less does not tell one language from another.
# From the English words' mean log probability, how likely the other language must be.
_LOG_PROBABILITIES, _NEEDED = (-2.0, -0.9, -0.45), (0.35, 0.5, 0.6)
_NEEDED_OF_A_CHILD, _MOST_ENGLISH = 0.92, 0.25
_MAY_BE_A_CHILD = -1.5  # log odds. Some children fall just short of even ones.
_ISO_CODES = {"haw": None, "jw": "jv", "yue": "zh"}  # where Whisper's own are not ISO 639-1
_COMMON_TOKENS, _COMMON_FRACTION = 25_000, 0.7


def other_language(linguist: Recogniser, clip: np.ndarray, english: Transcript) -> str | None:
    """`english` is what the recogniser made of the clip."""
    log_probability = english.log_probability
    if not has_spoken_word(english.text):
        log_probability = -np.inf if tells_of_speech(english.text) else 0
    if len(clip) < _SHORTEST or log_probability > _LOG_PROBABILITIES[-1]:
        return None
    probs = linguist.languages(linguist.encode(clip[:_LONGEST]))
    best = max(probs, key=probs.__getitem__)
    needed = float(np.interp(log_probability, _LOG_PROBABILITIES, _NEEDED))
    if english.child_log_odds > _MAY_BE_A_CHILD:
        needed = _NEEDED_OF_A_CHILD
    sure = probs[best] >= needed and probs[ENGLISH] < _MOST_ENGLISH
    return _ISO_CODES.get(best, best) if sure else None


def reads_as_english(text: str, tokenizer: Tokenizer) -> bool:
    """An English tokenizer holds its language's common words whole, and splits most others."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"['\u2019]\w+", "", text.lower()))
    spellings = [tokenizer.encode(f" {word}", add_special_tokens=False).ids for word in words]
    common = sum(len(ids) == 1 and ids[0] < _COMMON_TOKENS for ids in spellings)
    return common >= _COMMON_FRACTION * len(words) > 0
