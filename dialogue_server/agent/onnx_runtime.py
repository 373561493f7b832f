"""The CPU path: int8 on ONNX Runtime, with a cache that is updated in place."""

import json
import math
import mmap
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession, OrtValue

from dialogue_server.agent import llama_graph
from dialogue_server.agent.runtime import Output
from model_kit.adapters import AdapterWeights
from model_kit.cache import converted
from model_kit.hub import model_file
from model_kit.sessions import open_session
from model_kit.tensors import Tokens, load_tensors


def converts(base_model: str) -> bool:
    return llama_graph.covers(json.loads(model_file(base_model, "config.json").read_bytes()))


class OnnxRuntime:
    device = "cpu"

    def __init__(self, weights: AdapterWeights, cache: Path, threads: int) -> None:
        config = json.loads(model_file(weights.base_model, "config.json").read_bytes())
        self._layers, self._shape = config["num_hidden_layers"], llama_graph.cache_shape(config)

        def write(path: Path) -> None:
            base, _ = load_tensors(model_file(weights.base_model, "model.safetensors"))
            llama_graph.write_llama(config, base, weights, path)

        identity = f"{weights.identity()} {llama_graph.VERSION}"
        self._session = open_session(converted(cache, "agent", identity, write), threads)

    def new_cache(self) -> "_OnnxCache":
        return _OnnxCache(self._session, self._layers, self._shape)


class _OnnxCache:
    def __init__(self, session: InferenceSession, layers: int, shape: list[int]) -> None:
        self._session = session
        self._binding = session.io_binding()
        # The system backs this with memory only as tokens arrive. numpy's own would ask for huge
        # pages, and so take all of it at once.
        memory = mmap.mmap(-1, 2 * layers * math.prod(shape) * 4, access=mmap.ACCESS_COPY)
        self._buffers = np.frombuffer(memory, np.float32).reshape(2 * layers, *shape)
        self._bind_new_outputs()
        names = (f"{part}{number}" for number in range(layers) for part in "kv")
        for name, buffer in zip(names, self._buffers, strict=True):
            shared = OrtValue.ortvalue_from_numpy(buffer)
            self._binding.bind_ortvalue_input(f"past_{name}", shared)
            self._binding.bind_ortvalue_output(f"present_{name}", shared)

    def feed(self, tokens: Tokens, start: int, scored: int) -> Output:
        unseen = np.zeros((len(tokens), start + len(tokens)), np.float32)
        return self._run(tokens, np.arange(start, start + len(tokens)), unseen, scored)

    def feed_tree(self, tokens: Tokens, seen: np.ndarray) -> Output:
        unseen = np.where(seen, np.float32(0), np.float32(-1e9))
        return self._run(tokens, seen.sum(1) - 1, unseen, len(tokens))

    def _run(
        self, tokens: Tokens, positions: np.ndarray, unseen: np.ndarray, scored: int
    ) -> Output:
        length = unseen.shape[1]
        inputs = {
            "tokens": np.array([tokens]),
            "positions": positions[None],
            "unseen": unseen[None, None],
            "scored": np.arange(len(tokens) - scored, len(tokens)),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        self._bind_new_outputs()
        self._session.run_with_iobinding(self._binding)
        outputs = self._binding.get_outputs_as_ortvaluevector()
        states, logits = (outputs[index].numpy().copy() for index in range(2))
        return Output(states[0, -max(scored, 1) :], logits[0])

    def _bind_new_outputs(self) -> None:
        """Their shapes change from call to call."""
        self._binding.bind_output("states")
        self._binding.bind_output("logits")
