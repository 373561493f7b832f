"""A vector for any word, from the sentence encoder's own table of word pieces."""

from functools import lru_cache

import numpy as np
from tokenizers import Tokenizer

from model_kit.hub import model_file
from model_kit.tensors import load_tensors

_CACHED_WORDS = 16_384


class WordVectors:
    def __init__(self, base_model: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(model_file(base_model, "tokenizer.json")))
        self._tokenizer.no_padding()
        base, _ = load_tensors(model_file(base_model, "model.safetensors"))
        table = base["embeddings.word_embeddings.weight"]
        self._table = (table - table.mean(0)).astype(np.float16)
        self._vector = lru_cache(_CACHED_WORDS)(self._look_up)

    def of(self, words: list[str]) -> np.ndarray:
        """A row of length 1 for each word."""
        rows = np.array([*map(self._vector, words)], np.float32)
        return rows.reshape(len(words), self._table.shape[1])

    def _look_up(self, word: str) -> np.ndarray:
        pieces = self._tokenizer.encode(word, add_special_tokens=False).ids
        vector = self._table[pieces].sum(0, dtype=np.float32)
        return np.asarray(vector / max(np.linalg.norm(vector), np.float32(1e-6)))
