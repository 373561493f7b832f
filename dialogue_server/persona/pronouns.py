"""Turning a sentence round between "I" and "you"."""

import re

_TO_SECOND = {"i am": "you are", "i was": "you were", "i wasn't": "you weren't", "i'm": "you're"}
_TO_SECOND |= {"i": "you", "me": "you", "my": "your", "mine": "yours", "myself": "yourself"}
_TO_SECOND |= {"we": "you", "us": "you", "our": "your", "ours": "yours"}
_TO_FIRST = {"have you": "I have", "do you": "I", "did you": "I did", "are you": "I am"}
_TO_FIRST |= {"were you": "I was", "you are": "I am", "you were": "I was", "you're": "I'm"}
_TO_FIRST |= {"you": "I", "your": "my", "yourself": "myself"}


def in_second_person(sentence: str) -> str:
    return _swapped(sentence, _TO_SECOND)


def as_admission(question: str) -> str:
    """Roughly what someone says who answers yes to it."""
    return _swapped(re.sub(r"(?i)\bhow (?:often|much) ", "", question), _TO_FIRST).replace("?", ".")


def _swapped(text: str, swaps: dict[str, str]) -> str:
    """A capital in the middle of a word, as in "US", keeps it as it is."""

    def swap(found: re.Match[str]) -> str:
        return swaps[found[0].lower()] if found[0][1:] == found[0][1:].lower() else found[0]

    words = "|".join(sorted(swaps, key=len, reverse=True))
    return re.sub(rf"(?ai)(?<![\w-])(?:{words})(?![\w-])", swap, text.replace("\u2019", "'"))
