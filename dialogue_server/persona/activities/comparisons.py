"""How a script tests an answer: `at most 3`, `is yes`, `is unanswered`."""

import math
import operator
import re
from collections.abc import Callable, Mapping

from model_kit.documents import Mistake, unknown

UNANSWERED = "unanswered"
_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "at most": operator.le,
    "at least": operator.ge,
    "below": operator.lt,
    "above": operator.gt,
    "is not": operator.ne,
    "is": operator.eq,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_FORM = re.compile(rf"(?:is (?=at |below|above))?({'|'.join(_OPERATORS)}) ?(.+)")


def comparison(text: str, scores: Mapping[str, float]) -> Callable[[float | None], bool]:
    """`scores` are those of the item's labels. No answer passes only `is unanswered`."""
    if not (found := _FORM.fullmatch(" ".join(text.casefold().split()))):
        raise Mistake("write a test such as `at most 3`, `at least 2`, `is yes` or `is not 0`")
    compare, word = _OPERATORS[found[1]], found[2]
    if word == UNANSWERED:
        return lambda value: compare(value is None, True)
    known = {label.casefold(): score for label, score in scores.items()}
    try:
        limit = known[word] if word in known else float(word)
    except ValueError:
        limit = math.nan
    if not math.isfinite(limit):
        raise unknown("answer", word, [*scores, UNANSWERED, "a number"])
    return lambda value: value is not None and compare(value, limit)
