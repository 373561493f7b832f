"""Whisper captions a noise, as in "(dog barking)", and masks swearing with the same marks.

Forbidding captions makes it invent words for a noise. So one may open a transcript, and once a
word has been spoken their tokens are suppressed: nothing after that word is ever deleted.
"""

import re

MARKS = "([*"
_OPENING = re.compile(r"(?:\s|-|♪|>>|\([^)]*\)?|\[[^\]]*\]?|\*\w[^*]{0,30}(?:\*|$))*")
_CRYING = re.compile(r"\b(cr(y|ie)|sob|weep|whimper|wail|whin|snif|moan|groan|scream)", re.I)


def tells_of_crying(caption: str) -> bool:
    return bool(_CRYING.search(caption))


def tells_of_speech(caption: str) -> bool:
    """As "(speaking in foreign language)" does, and "(crowd talking)" does not."""
    return bool(re.search("speak|speech|foreign|language", caption, re.I))


def without_captions(text: str) -> str:
    return " ".join(re.sub("♪|>>", " ", _OPENING.sub("", text, count=1)).split())


def has_spoken_word(text: str) -> bool:
    return bool(re.search(r"\w", without_captions(text)))
