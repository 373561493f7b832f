"""Corpus BLEU-4 by sacreBLEU, set as Moses' multi-bleu.perl: one reference, no smoothing, 0 to 100.

Text is prepared as in MoEL's released code, which later work on EmpatheticDialogues reuses: it is
lower-cased, 23 contractions are written out ("i'm" is "i am"), and it is split as NLTK would, with
punctuation and the other clitics apart ("she 's", "have n't", "can not"). The GREC paper names the
script but no tokeniser. One pattern stands in for NLTK here. It differs in splitting at a full stop
with no space after it, in taking a curly apostrophe for a straight one, and in leaving quotation
marks as they are.
"""

import re

from sacrebleu.metrics.bleu import BLEU

_BLEU = BLEU(tokenize="none", smooth_method="none", force=True)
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
    score = _BLEU.corpus_score([" ".join(tokens(reply))], [[" ".join(tokens(reference))]])
    return [score.ref_len, *score.totals, *score.counts]


def bleu(*counts: float) -> float:
    """Of a corpus, from the sums or the means of its `bleu_counts`."""
    # sacreBLEU takes whole numbers, and only their ratios matter.
    reference_length, *grams = (round(count * 1e9) for count in counts)
    totals, matches = grams[:4], grams[4:]
    return min(BLEU.compute_bleu(matches, totals, totals[0], reference_length).score, 100.0)
