"""Cutting a turn into clauses, by its punctuation and its conjunctions."""

import re
import unicodedata
from collections.abc import Collection
from itertools import pairwise

_WORD = re.compile(r"[^\W_]+(?:(?:['\u2019-]|(?<=\d)[.,:](?=\d))[^\W_]+)*")
_STOP, _PAUSE = re.compile(r"[.!?;\n\u2026]"), re.compile(r"[,:\u2013\u2014-]")
_TITLES = {"mr", "mrs", "ms", "dr", "st"}
_JOINING = {"because", "but", "although", "when", "since", "while", "until"}
_JOINING_BEFORE_A_SUBJECT = {"and", "so", "after", "then"}
_SUBJECTS = {"i", "we", "he", "she", "it", "they", "you", "now", "then"}
_SHORTEST = 3  # words before a cut inside a sentence: "Last night," is no clause


class Words:
    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", text)
        found = list(_WORD.finditer(self.text))
        self.spans = [match.span() for match in found]
        self.plain = [match[0].lower().replace("\u2019", "'") for match in found]
        self._gaps = [self.text[a.end() : b.start()] for a, b in pairwise(found)]

    @property
    def punctuated(self) -> bool:
        return any(map(_STOP.search, self._gaps))

    def clauses(self, guessed_starts: Collection[int] = ()) -> list[range]:
        """Runs of words that cover the text. A model guesses where punctuation was left out."""
        count = len(self.plain)
        starts = [0] if count else []
        for word, gap in enumerate(self._gaps, 1):
            stop = _STOP.search(gap) and self.plain[word - 1] not in _TITLES
            pause = _PAUSE.search(gap) or word in guessed_starts or self._joins(word)
            if stop or (pause and word - starts[-1] >= _SHORTEST and word < count - 1):
                starts.append(word)
        return [range(first, end) for first, end in pairwise([*starts, count])]

    def span(self, clause: range) -> tuple[int, int]:
        return self.spans[clause[0]][0], self.spans[clause[-1]][1]

    def quote(self, clause: range) -> str:
        return self.text[slice(*self.span(clause))]

    def _joins(self, word: int) -> bool:
        following = "".join(self.plain[word + 1 : word + 2]).partition("'")[0]
        return self.plain[word] in _JOINING or (
            self.plain[word] in _JOINING_BEFORE_A_SUBJECT and following in _SUBJECTS
        )
