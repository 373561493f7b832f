"""A second hearing of a turn of a word or two, in which no sentence helps to tell the word.

The adapters lean to the words that they were shown, and our short window blurs the rest. Whisper
as published, over its whole 30 s, has neither fault, but is too slow for any but doubtful words.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from audio_affect.whisper.model import Encoding, Recogniser, Transcript, spoken_words

_DOUBTFUL = -0.75  # a word's log probability: under even odds
# Whisper as published shares a lone word between "Help" and "help". The adapters write one.
_EITHER_CASE = math.log(2)


class Rehearing(NamedTuple):
    best: Transcript
    rivals: tuple[str, ...]  # other words that it may well have been
    unsure: bool


def reheard(
    whisper: Recogniser,
    clip: np.ndarray,
    encoding: Encoding,
    first: Transcript,
    names: Sequence[str] = (),
) -> Rehearing:
    """`first` is what the adapters made of the clip's `encoding`."""
    best, score, heard = first, first.word_log_probability, [first]
    if score < _DOUBTFUL:
        whole = whisper.encode(clip, whole_window=True)
        if spoken_words(second := whisper.transcribe(whole, names=names, may_adapt=False)):
            heard.append(second)
            other = second.word_log_probability + _EITHER_CASE
            best = second if other > score else first
            agree = _letters(first) == _letters(second)
            score = float(np.logaddexp(score, other)) if agree else max(score, other)
    heard += [whisper.transcribe(encoding, names=names, start=token) for token in first.runners_up]
    rivals = {_letters(one): spoken_words(one) for one in heard if _letters(one)}
    rivals.pop(_letters(best), None)
    return Rehearing(best, tuple(rivals.values()), score < _DOUBTFUL)


def expected_after_all(
    whisper: Recogniser, clip: np.ndarray, first: Transcript, expected: str
) -> Transcript:
    """The second hearing of a lone word, if `expected` was a close second and is what that finds.

    To favour it more in the first would take a mumbled "Help" for it too.
    """
    close = [whisper.tokenizer.decode([token]).strip() for token in first.runners_up]
    if expected not in close or len(spoken_words(first).split()) != 1:
        return first
    second = whisper.transcribe(whisper.encode(clip, whole_window=True), may_adapt=False)
    return second if _letters(second) == expected.casefold() else first


def _letters(transcript: Transcript) -> str:
    return re.sub(r"\W", "", spoken_words(transcript)).casefold()
