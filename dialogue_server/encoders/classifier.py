"""A fine-tuned sentence encoder that sorts a short text into labels, in a few milliseconds."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from dialogue_server.encoders.bert_graph import MAX_TOKENS
from dialogue_server.encoders.encoder import Encoder
from model_kit.adapters import AdapterWeights
from model_kit.hub import model_file
from model_kit.tensors import Tokens


def sentence_tokenizer(base_model: str) -> Callable[[str], Tokens]:
    """Blind to case and punctuation, so that typed and recognised text look alike."""
    tokenizer = Tokenizer.from_file(str(model_file(base_model, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS, direction="left")

    def tokenize(text: str) -> Tokens:
        plain = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
        return tokenizer.encode(re.sub(r"[^\w']", " ", plain)).ids

    return tokenize


class Classifier:
    def __init__(self, weights: AdapterWeights, cache: Path, threads: int) -> None:
        self.weights, self.cache, self.threads = weights, cache, threads
        self._tokenize = sentence_tokenizer(weights.base_model)
        self._encoder = Encoder(weights, cache, threads)

    def logits(self, text: str) -> np.ndarray:
        return self.weights.head("label", self._encoder.states(self._tokenize(text)).mean(0))
