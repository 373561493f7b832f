"""Reading the answer to a question that asked for yes or no."""

import re

MYPY = False
if MYPY:
    from typing import Any


def _words(text):
    # type: (str) -> list[str]
    return re.findall(r"(?u)\w+", text.lower())


def answer_in(heard, profile):
    # type: (str, dict[str, Any]) -> bool | None
    """It must come first. None if it is neither, or both."""
    words = _words(heard)

    def positions(kind):
        # type: (str) -> list[int]
        phrases = [_words(phrase) for phrase in profile["answers"][kind]]
        return [n for n in range(len(words)) for p in phrases if p and words[n : n + len(p)] == p]

    yes, no = positions("yes"), positions("no")
    return False if 0 in no and not yes else True if 0 in yes and not no else None
