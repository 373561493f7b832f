"""A fine-tuned sentence encoder that sorts a short text into labels, in a few milliseconds."""

import json
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from dialogue_server.agent import bert_graph
from dialogue_server.agent.prompt import Tokens
from dialogue_server.agent.weights import AgentWeights
from model_kit.cache import converted
from model_kit.hub import model_file
from model_kit.sessions import open_session
from model_kit.tensors import load_tensors

_MAX_TOKENS = 128


def sentence_tokenizer(base_model: str) -> Callable[[str], Tokens]:
    """Blind to case and punctuation, so that typed and recognised text look alike."""
    tokenizer = Tokenizer.from_file(str(model_file(base_model, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS, direction="left")

    def tokenize(text: str) -> Tokens:
        plain = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
        return tokenizer.encode(re.sub(r"[^\w']", " ", plain)).ids

    return tokenize


class Classifier:
    def __init__(self, weights: AgentWeights, cache: Path, threads: int) -> None:
        self.weights = weights
        self._tokenize = sentence_tokenizer(weights.base_model)

        def write(path: Path) -> None:
            config = json.loads(model_file(weights.base_model, "config.json").read_bytes())
            base, _ = load_tensors(model_file(weights.base_model, "model.safetensors"))
            bert_graph.write_bert(config, base, weights, path)

        identity = f"{weights.identity()} {bert_graph.VERSION}"
        self._session = open_session(converted(cache, "classifier", identity, write), threads)

    def logits(self, text: str) -> np.ndarray:
        tokens = np.array([self._tokenize(text)])
        feeds = {"tokens": tokens, "positions": np.arange(tokens.size)[None]}
        return self.weights.head("label", self._session.run(None, feeds)[0])
