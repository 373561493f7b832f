"""Words, sentences and clauses, as every part counts them."""

import re

_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) ")
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)[.!?]$")
_ASSENT = re.compile(r"(?i)\W*(o+h\W+)?(yes|yeah|yep|aye|sure|go on)\b")
_MIN_WORDS_BEFORE_COMMA = 4  # "Oh," alone would sound clipped
# No Markdown, emoji or NAOqi markup can be spelt from these.
SPEAKABLE = re.compile(r"(?:[^\W_]|[ .,!?'\u2019-])+")
# A chat template's control tokens are spelt with angle brackets, and our notes with square ones.
_BRACKETS = str.maketrans("<>[]", "()()")


def plain(text: str) -> str:
    """One line that can pass for neither a note nor a part of a chat template."""
    return " ".join(text.translate(_BRACKETS).split())


def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[\w']+", text.casefold()))


def begins_with_assent(text: str) -> bool:
    return bool(_ASSENT.match(text))


def sentences_of(text: str) -> list[str]:
    return _SENTENCE_BREAK.split(" ".join(text.split()))


def ends_before(clause: str, piece: str) -> bool:
    """A full stop counts only once a space follows it, or "3.5" would be two sentences."""
    if not (piece.startswith(" ") and words_of(clause)):
        return False
    long_enough = len(clause.split()) >= _MIN_WORDS_BEFORE_COMMA
    return bool(_SENTENCE_END.search(clause)) or (clause.endswith(",") and long_enough)


def is_whole_clause(text: str) -> bool:
    """Whether it can be spoken without waiting to see what follows."""
    return ends_before(text, " ") and not re.search(r"(\d|\b[a-zA-Z])[.,]$", text)


def clauses_of(text: str) -> list[str]:
    clauses: list[str] = []
    for word in text.split():
        if clauses and not ends_before(clauses[-1], " "):
            clauses[-1] += f" {word}"
        else:
            clauses.append(word)
    return clauses
