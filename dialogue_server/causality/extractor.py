"""Which clauses of a conversation cause the feeling in each clause of its latest line."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit
from tokenizers import Tokenizer

from dialogue_server.causality import reranker
from dialogue_server.causality.clauses import Words
from dialogue_server.causality.concepts import content_words, stems_of
from dialogue_server.causality.lines import Line
from dialogue_server.causality.pairs import cause_logits, pairs_of, start_logits
from dialogue_server.encoders.encoder import Encoder
from model_kit.adapters import AdapterWeights
from model_kit.hub import model_file
from model_kit.layers import Layers
from model_kit.tensors import Tokens

SHIPPED_EXTRACTOR = Path(__file__).with_name("extractor.safetensors")
_MAX_TOKENS = 512  # the encoder's own limit


def word_tokenizer(base_model: str) -> Callable[[Words], tuple[Tokens, np.ndarray]]:
    """Gives the tokens, without case or punctuation, and where each word's first one is."""
    tokenizer = Tokenizer.from_file(str(model_file(base_model, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)

    def tokenize(words: Words) -> tuple[Tokens, np.ndarray]:
        encoding = tokenizer.encode(words.plain, is_pretokenized=True)
        owners = np.array(encoding.word_ids[1:-1], int)
        # Words that were cut off begin and end at the closing token.
        return encoding.ids, 1 + np.searchsorted(owners, np.arange(len(words.plain) + 1))

    return tokenize


def pooling(clauses: list[range], firsts: np.ndarray, tokens: int) -> np.ndarray:
    """The matrix that averages each clause's tokens."""
    matrix = np.zeros((len(clauses), tokens), np.float32)
    for row, clause in zip(matrix, clauses, strict=True):
        first, end = firsts[clause.start], firsts[clause.stop]
        row[first:end] = 1 / max(end - first, 1)
    return matrix


class Extractor:
    def __init__(self, weights: AdapterWeights, cache: Path, threads: int) -> None:
        self.weights, self._net = weights, Layers(weights.tensors)
        self.threshold = weights.tensors["threshold"].item()
        self.reranks = any(name.startswith(reranker.PREFIX) for name in weights.tensors)
        self._tokenize = word_tokenizer(weights.base_model)
        self._encoder = Encoder(weights, cache, threads)

    def read(self, text: str) -> Line:
        words, tensors = Words(text), self.weights.tensors
        tokens, firsts = self._tokenize(words)
        states = (self._encoder.states(tokens) - tensors["centre"]) / tensors["spread"]
        starts = np.flatnonzero(start_logits(self._net, states[firsts[:-1]]) > 0)
        clauses = words.clauses(() if words.punctuated else set(starts))
        content = [range(n, n + 1) for n, word in enumerate(words.plain) if content_words(word)]
        return Line(
            [*map(words.quote, clauses)],
            pooling(clauses, firsts, len(tokens)) @ states,
            pooling(content, firsts, len(tokens)) @ (states - states.mean(0)),
            stems_of(content_words(text)),
        )

    def scores(
        self, lines: Sequence[Line], speakers: Sequence[int], emotions: Sequence[int]
    ) -> np.ndarray:
        """A row for each of the last line's clauses in `emotions`, and a column for each clause."""
        logits = self.logits(lines, speakers, emotions)
        if self.reranks and len(emotions):
            candidates = reranker.candidates_of(lines, speakers[: len(lines)], logits.max(0))
            logits = logits + reranker.shifts(self._net, candidates)
        return np.asarray(expit(logits))

    def logits(
        self, lines: Sequence[Line], speakers: Sequence[int], emotions: Sequence[int]
    ) -> np.ndarray:
        """Laid out as the scores are, before the reranker."""
        numbers = np.repeat(np.arange(len(lines)), [len(line.clauses) for line in lines])
        if not len(emotions):
            return np.zeros((0, len(numbers)))
        before = len(numbers) - len(lines[-1].clauses)
        pairs = pairs_of([before + e for e in emotions], numbers, np.array(speakers)[numbers])
        meanings = np.concatenate([line.meanings for line in lines])
        return np.asarray(cause_logits(self._net, meanings, pairs))
