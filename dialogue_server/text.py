"""Words, sentences and clauses, as every part counts them."""

import re

_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) ")
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)[.!?]$")
_MIN_WORDS_BEFORE_COMMA = 4  # "Oh," alone would sound clipped
# No Markdown, emoji or NAOqi markup can be spelt from these.
SPEAKABLE = re.compile(r"(?:[^\W_]|[ .,!?'\u2019-])+")


def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[\w']+", text.casefold()))


def sentences_of(text: str) -> list[str]:
    return _SENTENCE_BREAK.split(" ".join(text.split()))


def ends_before(clause: str, piece: str) -> bool:
    """A full stop counts only once a space follows it, or "3.5" would be two sentences."""
    if not (piece.startswith(" ") and words_of(clause)):
        return False
    long_enough = len(clause.split()) >= _MIN_WORDS_BEFORE_COMMA
    return bool(_SENTENCE_END.search(clause)) or (clause.endswith(",") and long_enough)
