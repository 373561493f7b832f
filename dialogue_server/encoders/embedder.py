"""A larger sentence encoder, as it was published: one vector for a text."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Protocol
from weakref import WeakValueDictionary

import numpy as np
from onnxruntime import InferenceSession

from dialogue_server.encoders import bert_graph
from dialogue_server.encoders.classifier import sentence_tokenizer
from model_kit.cache import converted
from model_kit.hub import model_file
from model_kit.sessions import open_session
from model_kit.tensors import load_tensors

MODEL = "sentence-transformers/all-mpnet-base-v2"
# The last layer has the topic. Tense, person and negation are plainer further down.
LAYERS = (3, 6, 9, 12)
_BATCH = 16

_sessions = WeakValueDictionary[tuple[Path, int], InferenceSession]()
_loading = Lock()


class VectorSource(Protocol):
    def vectors(self, texts: Sequence[str]) -> np.ndarray: ...


class Embedder:
    """All of them share one session, since it takes 400 MB."""

    def __init__(self, cache: Path, threads: int) -> None:
        def write(path: Path) -> None:
            config = json.loads(model_file(MODEL, "config.json").read_bytes())
            base, _ = load_tensors(model_file(MODEL, "model.safetensors"))
            bert_graph.write_mpnet(config, base, LAYERS, path)

        identity = f"{MODEL} {LAYERS} {bert_graph.VERSION}"
        with _loading:
            self._session = _sessions.get((cache, threads)) or open_session(
                converted(cache, "embedder", identity, write), threads
            )
            _sessions[cache, threads] = self._session
        self._tokenize = sentence_tokenizer(MODEL)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        tokens = [self._tokenize(text) for text in texts]
        by_length = defaultdict(list)
        for number, row in enumerate(tokens):
            by_length[len(row)].append(number)
        found: dict[int, np.ndarray] = {}
        for length, numbers in by_length.items():
            for first in range(0, len(numbers), _BATCH):
                batch = numbers[first : first + _BATCH]
                feeds = {
                    "tokens": np.array([tokens[number] for number in batch]),
                    "positions": np.arange(length)[None],
                }
                found.update(zip(batch, self._session.run(None, feeds)[0], strict=True))
        return np.array([found[number] for number in range(len(texts))])
