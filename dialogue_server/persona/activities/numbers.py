"""Parsing a number or a place in a list, as people say it and as a recogniser spells it."""

import math
import re
from collections.abc import Iterable, Sequence

from dialogue_server.text import words_of

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
_NUMBERS = (
    {word: n for n, word in enumerate(_UNITS.split())}
    | {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
    | {"nought": 0, "naught": 0, "nil": 0}
)
# They count only with nothing but hedges around them.
_SOUND_ALIKE = {"won": 1, "to": 2, "too": 2, "tree": 3, "free": 3, "for": 4, "fore": 4}
_SOUND_ALIKE |= {"fife": 5, "sicks": 6, "sex": 6, "ate": 8, "nein": 9, "tin": 10}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_PLACES = {word: n for n, word in enumerate(_ORDINALS.split())} | {"former": 0, "forth": 3}
_PLACES |= {"last": -1, "final": -1, "latter": -1, "penultimate": -2}
_HEDGE = re.compile(
    r"(?<!')\b(?:(?:i|we)(?:'d| would| should|'ll| will)? (?:have to )?"
    r"(?:say|think|guess|suppose|reckon|expect|go (?:with|for)|choose|pick|give it)"
    r"(?! (?:so|not|i|it|that)\b)|let me (?:see|think)|let's (?:say|see)|to be honest|honestly"
    r"|(?:put|go with) |please|thank you|thanks|dear|love$|u[hm]+|er+m?"
    r"|h?m+|o+h|a+h|^well(?=,)|^so(?=,))\b"
)
_GUESSES = frozenset(("probably", "maybe", "perhaps"))
_AROUND_A_NUMBER = frozenset(
    [
        "a",
        "an",
        "about",
        "around",
        "roughly",
        "say",
        "number",
        "it's",
        "ish",
        "today",
        "now",
        "well",
    ]
)
_AROUND_A_PLACE = frozenset(
    ["the", "one", "option", "choice", "answer", "thing", "you", "said", "it's", "that", "well"]
)
_DENIALS = re.compile(r"not|never|nor|neither|hardly|cannot|.*n't")
_SECOND_THOUGHTS = frozenset(("no", "actually", "make", "sorry", "mean", "rather"))
_BOUNDS = frozenset(["than", "under", "over", "below", "above", "minus", "least", "most", "half"])
_SPANS = (
    (r"(?:less than|fewer than|under|below) \d", -math.inf, -1),
    (r"(?:more than|over|above) \d", 1, math.inf),
    (r"(?:up to|at most) \d|or (?:less|fewer|under)", -math.inf, 0),
    (r"at least \d|or (?:more|over)|plus", 0, math.inf),
)
_THE_SCALE = re.compile(r"(?:out of|/) ?\d+|(?:scale(?: of| from)?|from) \d+ to \d+")


def tokens_of(text: str, labels: Iterable[str] = ()) -> list[str]:
    """In lower case and without hedges, with numbers in digits and a comma for any break.

    "Probably" is no hedge where it tells the `labels` apart.
    """
    guesses = _GUESSES - {*words_of(" ".join(labels))}
    plain = _HEDGE.sub(" ", text.casefold().replace("\u2019", "'"))
    plain = re.sub(r"(?<=\d) ?- ?(?=\d)", " or ", re.sub(r"(?<![\w-])-(?=\d)", "minus ", plain))
    tokens: list[str] = []
    for token in re.findall(r"\d+\.\d+|\d+(?!\d|st|nd|rd|th)|[\w']+|[,.;!?/]", plain):
        number = _NUMBERS.get(token)
        if number is None:
            tokens.append("," if token in ",.;!?" else token)
        elif tokens and re.fullmatch("[2-9]0", tokens[-1]) and 0 < number < 10:
            tokens[-1] = str(int(tokens[-1]) + number)
        elif number == 100 and tokens[-1:] == ["1"]:
            tokens[-1] = "100"
        else:
            tokens.append(str(number))
    return [token for token in tokens if token not in guesses]


def is_denied(tokens: Sequence[str], position: int) -> bool:
    """Whether a negation comes shortly before it, in the same clause."""
    clause = " ".join(tokens[max(position - 4, 0) : position]).rpartition(",")[2]
    return any(map(_DENIALS.fullmatch, clause.rpartition("but")[2].split()))


def bare_number(tokens: Sequence[str]) -> int | None:
    """One with nothing but hedges around it."""
    rest = {t for t in _without_the_scale(tokens) if t != "," and t not in _AROUND_A_NUMBER}
    word = rest.pop() if len(rest) == 1 else ""
    return int(word) if _is_whole(word) else _SOUND_ALIKE.get(word)


def number_among_words(tokens: Sequence[str]) -> int | None:
    """The only one that is neither denied nor taken back. It may yet be no rating."""
    tokens = _without_the_scale(tokens)
    if _BOUNDS & {*tokens} or any(re.fullmatch(r"\d+\.\d+", token) for token in tokens):
        return None
    places = [n for n, t in enumerate(tokens) if _is_whole(t) and not is_denied(tokens, n)]
    if len(places) > 1:  # in "a hard one, six" the first is a pronoun
        places = [n for n in places if not _is_pronoun(tokens, n)]
    if len(places) > 1 and _SECOND_THOUGHTS & {*tokens[places[-2] : places[-1]]}:
        places = places[-1:]
    numbers = {int(tokens[n]) for n in places}
    return numbers.pop() if len(numbers) == 1 else None


def place_in(tokens: Sequence[str], count: int) -> int | None:
    """Of "the second one" or "number two" in a list of so many, from 0."""
    text = re.sub(r"second (?:to |from )?last|last but 1", "penultimate", " ".join(tokens))
    words = [_ordinal(word) for word in text.split()]
    places = _PLACES | ({"middle": count // 2} if count % 2 else {})
    rest = [word for word in words if word not in (",", "1", "in", *_AROUND_A_PLACE)]
    found = {
        places[word]
        for n, word in enumerate(words)
        if word in places
        and (rest == [word] or words[n + 1 : n + 2] in (["1"], ["option"], ["choice"]))
        and not is_denied(words, n)
    }
    # The choices are read out unnumbered, so "two" alone may be a count, or a form's own score.
    unnamed = [token for token in tokens if token not in ("number", "option", "choice", "answer")]
    if len(unnamed) < len(tokens) and (number := bare_number(unnamed)):
        found = {number - 1}
    place = found.pop() if len(found) == 1 else count
    return place % count if -count <= place < count else None


def top_in(tokens: Sequence[str]) -> int | None:
    """Of the scale that they answer on, as in "three out of five"."""
    found = _THE_SCALE.search(" ".join(tokens))
    top = re.split("[ /]", found[0])[-1] if found else ""
    return int(top) if _is_whole(top) else None


def _ordinal(word: str) -> str:
    found = re.fullmatch(r"([1-9]|1[0-2])(?:st|nd|rd|th)", word)
    return _ORDINALS.split()[int(found[1]) - 1] if found else word


def _is_whole(token: str) -> bool:
    return token.isdecimal() and len(token) <= 9


def _is_pronoun(tokens: Sequence[str], n: int) -> bool:
    before = tokens[n - 1] if n else ","
    return tokens[n] == "1" and before.isalpha() and before not in (*_AROUND_A_NUMBER, "or", "to")


def _without_the_scale(tokens: Sequence[str]) -> list[str]:
    return _THE_SCALE.sub(" ", " ".join(tokens)).split()


def span_in(tokens: Sequence[str]) -> tuple[float, float] | None:
    """The whole numbers meant by "one or two", "under five" or "three or more"."""
    numbers, text = [int(token) for token in tokens if _is_whole(token)], " ".join(tokens)
    if not 0 < len(numbers) <= 2 or any(map(_DENIALS.fullmatch, tokens)) or "half" in tokens:
        return None
    for pattern, below, above in _SPANS:
        if len(numbers) == 1 and re.search(pattern, text):
            return numbers[0] + below, numbers[0] + above
    return min(numbers), max(numbers)
