"""A fine-tuned sentence encoder on the CPU: a state for each token, in a few milliseconds."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime import InferenceSession

from dialogue_server.encoders import bert_graph
from model_kit.adapters import AdapterWeights
from model_kit.cache import converted
from model_kit.hub import model_file
from model_kit.sessions import open_session
from model_kit.tensors import Tensors, Tokens, load_tensors

# From the base model's configuration and tensors, and the adapters, to a file.
WriteGraph = Callable[[dict[str, Any], Tensors, AdapterWeights, Path], None]


def open_adapted(
    name: str, write_graph: WriteGraph, weights: AdapterWeights, cache: Path, threads: int
) -> InferenceSession:
    def write(path: Path) -> None:
        config = json.loads(model_file(weights.base_model, "config.json").read_bytes())
        base, _ = load_tensors(model_file(weights.base_model, "model.safetensors"))
        write_graph(config, base, weights, path)

    identity = f"{weights.identity()} {bert_graph.VERSION}"
    return open_session(converted(cache, name, identity, write), threads)


class Encoder:
    def __init__(self, weights: AdapterWeights, cache: Path, threads: int) -> None:
        self._session = open_adapted("encoder", bert_graph.write_bert, weights, cache, threads)

    def states(self, tokens: Tokens) -> np.ndarray:
        feeds = {"tokens": np.array([tokens]), "positions": np.arange(len(tokens))[None]}
        return np.asarray(self._session.run(None, feeds)[0][0])
