"""Corpus BLEU-4 as Moses' multi-bleu.perl gives it: one reference, no smoothing, 0 to 100.

Text is prepared as in MoEL's released code, which later work on EmpatheticDialogues reuses: it is
lower-cased, 23 contractions are written out ("i'm" is "i am"), and it is split as NLTK would, with
punctuation and the other clitics apart ("she 's", "have n't", "can not"). The GREC paper names the
script but no tokeniser. One pattern stands in for NLTK here. It differs in splitting at a full stop
with no space after it, in taking a curly apostrophe for a straight one, and in leaving quotation
marks as they are.
"""

import math
import re
from collections import Counter

_ORDERS = range(1, 5)
_IN_FULL = {
    "can't": "cannot",
    "won't": "will not",
    **{f"{verb}n't": f"{verb} not" for verb in ("do", "does", "did", "could")},
    **{f"{verb}n't": f"{verb} not" for verb in ("is", "are", "was", "were")},
    **{f"{word}'s": f"{word} is" for word in ("it", "that", "what", "there")},
    **{f"{word}'re": f"{word} are" for word in ("you", "they", "there")},
    **{f"{word}'ve": f"{word} have" for word in ("i", "we")},
    **{f"{word}'d": f"{word} would" for word in ("i", "you")},
    "i'm": "i am",
    "you'll": "you will",
}
_CLITIC = r"(?:n't|'(?:s|m|d|ll|re|ve))\b"
_FUSED = r"\b(?:can(?=not\b)|(?:gon|wan)(?=na\b)|got(?=ta\b)|(?:gim|lem)(?=me\b))"
_WORD = rf"\w(?:(?!{_CLITIC})(?:\w|['/-](?=\w)|(?<=\d)[.,:](?=\d)))*"
_TOKEN = re.compile(rf"{_CLITIC}|{_FUSED}|{_WORD}|\.+|--|\S")


def tokens(text: str) -> list[str]:
    text = text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    for short, full in _IN_FULL.items():
        text = text.replace(short, full)
    return _TOKEN.findall(text)


def bleu_counts(reply: str, reference: str) -> list[int]:
    """The reference's length, the reply's 1- to 4-grams, and how many of each match, clipped."""
    said, wanted = tokens(reply), tokens(reference)
    totals = [_grams(said, n).total() for n in _ORDERS]
    matches = [(_grams(said, n) & _grams(wanted, n)).total() for n in _ORDERS]
    return [len(wanted), *totals, *matches]


def bleu(*counts: float) -> float:
    """Of a corpus, from the sums or the means of its `bleu_counts`."""
    reference_length, totals, matches = counts[0], counts[1:5], counts[5:]
    if not all(matches):
        return 0.0
    precision = math.prod(hit / total for hit, total in zip(matches, totals, strict=True))
    brevity = min(0.0, 1 - reference_length / totals[0])
    return 100 * math.exp(brevity + math.log(precision) / len(_ORDERS))


def _grams(words: list[str], n: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[start : start + n]) for start in range(len(words) - n + 1))
