"""Cases as the arrays that the extractor trains on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from dialogue_server.causality.clauses import Words
from dialogue_server.causality.extractor import pooling
from dialogue_server.causality.pairs import Pairs, pairs_of
from dialogue_server.training.causes.cases import Case, overlaps
from model_kit.tensors import Tokens

NO_LABEL = -1


@dataclass(frozen=True)
class Text:
    tokens: Tokens
    pooling: np.ndarray  # [clauses, tokens]
    starts: (
        np.ndarray
    )  # for each token, whether it starts a clause; only a word's first has a label
    spans: list[tuple[int, int]]


def prepare(text: str, tokenize: Callable[[Words], tuple[Tokens, np.ndarray]]) -> Text:
    words = Words(text)
    tokens, firsts = tokenize(words)
    clauses = words.clauses()
    starts = np.full(len(tokens), NO_LABEL, np.float32)
    starts[firsts[1:-1]] = 0
    starts[[firsts[clause.start] for clause in clauses[1:]]] = 1
    return Text(tokens, pooling(clauses, firsts, len(tokens)), starts, [*map(words.span, clauses)])


def padded(arrays: list[np.ndarray], fill: float = 0) -> np.ndarray:
    shape = np.max([array.shape for array in arrays], axis=0)
    whole = np.full((len(arrays), *shape), fill, arrays[0].dtype)
    for position, array in zip(whole, arrays, strict=True):
        position[tuple(map(slice, array.shape))] = array
    return whole


@dataclass
class Batch:
    """Clauses are numbered through all its texts. The other lists have an entry a feeling."""

    texts: list[Text] = field(default_factory=list)
    pairs: list[Pairs] = field(default_factory=list)
    labels: list[np.ndarray] = field(default_factory=list)  # of each candidate clause
    lines: list[np.ndarray] = field(default_factory=list)  # in which each candidate is
    _numbers: dict[str, np.ndarray] = field(default_factory=dict)

    def add(self, case: Case, texts: list[Text]) -> None:
        for line, text in zip(case.lines, texts, strict=True):
            if line not in self._numbers:
                before = sum(len(known.spans) for known in self.texts)
                self._numbers[line] = before + np.arange(len(text.spans))
                self.texts.append(text)
        numbers = np.concatenate([self._numbers[line] for line in case.lines])
        for feeling in case.feelings:
            heard = enumerate(texts[: feeling.line + 1])
            clauses = [(line, span) for line, text in heard for span in text.spans]
            emotions = [
                number
                for number, (line, span) in enumerate(clauses)
                if line == feeling.line and overlaps(span, [feeling.span])
            ]
            if not emotions:
                continue
            lines = np.array([line for line, _ in clauses])
            pairs = pairs_of(emotions, lines, np.array(case.speakers)[lines])
            self.pairs.append(
                pairs._replace(emotion=numbers[pairs.emotion], candidate=numbers[pairs.candidate])
            )
            labels = [
                NO_LABEL
                if line in feeling.unknown
                else overlaps(span, feeling.causes.get(line, []))
                for line, span in clauses
            ]
            self.labels.append(np.array(labels, np.float32))
            self.lines.append(lines)
