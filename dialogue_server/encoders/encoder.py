"""A fine-tuned sentence encoder on the CPU: a state for each token, in a few milliseconds."""

import json
from pathlib import Path

import numpy as np

from dialogue_server.encoders import bert_graph
from model_kit.adapters import AdapterWeights
from model_kit.cache import converted
from model_kit.hub import model_file
from model_kit.sessions import open_session
from model_kit.tensors import Tokens, load_tensors


class Encoder:
    def __init__(self, weights: AdapterWeights, cache: Path, threads: int) -> None:
        def write(path: Path) -> None:
            config = json.loads(model_file(weights.base_model, "config.json").read_bytes())
            base, _ = load_tensors(model_file(weights.base_model, "model.safetensors"))
            bert_graph.write_bert(config, base, weights, path)

        identity = f"{weights.identity()} {bert_graph.VERSION}"
        self._session = open_session(converted(cache, "encoder", identity, write), threads)

    def states(self, tokens: Tokens) -> np.ndarray:
        feeds = {"tokens": np.array([tokens]), "positions": np.arange(len(tokens))[None]}
        return np.asarray(self._session.run(None, feeds)[0][0])
