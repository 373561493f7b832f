"""Whisper captions a noise, as in "(dog barking)", and masks swearing with the same marks.

Forbidding captions makes it invent words for a noise. So one may open a transcript, and once a
word has been spoken their tokens are suppressed: nothing after that word is ever deleted.
"""

import re

MARKS = "([*"
_OPENING = re.compile(r"(?:\s|-|♪|>>|\([^)]*\)?|\[[^\]]*\]?|\*\w[^*]{0,30}(?:\*|$))*")


def without_captions(text: str) -> str:
    return " ".join(re.sub("♪|>>", " ", _OPENING.sub("", text, count=1)).split())


def has_spoken_word(text: str) -> bool:
    return bool(re.search(r"\w", without_captions(text)))
