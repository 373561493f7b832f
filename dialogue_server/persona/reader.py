"""A cross-encoder that judges whether a text answers what was said, or only shares its subject."""

import json
from pathlib import Path
from typing import Protocol

import numpy as np
from tokenizers import Tokenizer

from dialogue_server.encoders import bert_graph
from dialogue_server.settings import Settings
from model_kit.adapters import AdapterWeights
from model_kit.cache import converted
from model_kit.hub import model_file
from model_kit.jobs import give_way
from model_kit.sessions import open_session
from model_kit.tensors import load_tensors

BASE_MODEL = "cross-encoder/qnli-electra-base"
SHIPPED_READER = Path(__file__).with_name("reader.safetensors")


class Reader(Protocol):
    def logit(self, said: str, text: str) -> float:
        """The log odds that the text answers it."""


def pair_tokenizer(base_model: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(model_file(base_model, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(bert_graph.MAX_TOKENS, direction="left")  # a question comes last
    return tokenizer


class CrossEncoder:
    def __init__(self, weights: AdapterWeights, cache: Path, threads: int) -> None:
        def write(path: Path) -> None:
            config = json.loads(model_file(weights.base_model, "config.json").read_bytes())
            base, _ = load_tensors(model_file(weights.base_model, "model.safetensors"))
            bert_graph.write_electra(config, base, weights, path)

        identity = f"{weights.identity()} {bert_graph.VERSION}"
        self._session = open_session(converted(cache, "reader", identity, write), threads)
        self._tokenizer = pair_tokenizer(weights.base_model)

    def logit(self, said: str, text: str) -> float:
        give_way()
        pair = self._tokenizer.encode(said, text)
        parts = {"tokens": pair.ids, "kinds": pair.type_ids, "positions": range(len(pair))}
        feeds = {name: np.array([part]) for name, part in parts.items()}
        return float(self._session.run(None, feeds)[0].item())


def load_reader(settings: Settings) -> CrossEncoder:
    weights = AdapterWeights.load(settings.reader_weights or SHIPPED_READER, "reader")
    return CrossEncoder(weights, settings.cache, settings.threads)
