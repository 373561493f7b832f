"""The CPU path: int4 on ONNX Runtime, with a KV cache that is updated in place."""

import math
import mmap
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession, OrtValue

from dialogue_server.writers.default import graph
from dialogue_server.writers.default.base import CAPACITY, BaseModel
from model_kit.adapters import ADAPTER_SCALE
from model_kit.cache import converted
from model_kit.sessions import open_session
from model_kit.tensors import Tensors, Tokens


class OnnxRuntime:
    def __init__(
        self, base: BaseModel, writable: np.ndarray, adapters: Tensors, cache: Path, threads: int
    ) -> None:
        identity = f"{base.name} {graph.VERSION} {len(writable)} {CAPACITY}"
        path = converted(cache, "writer", identity, lambda p: graph.write_graph(base, writable, p))
        self._base, self._session = base, open_session(path, threads)
        self._adapters = {
            entry.name: np.zeros([1 if size == "rank" else size for size in entry.shape], "f")
            for entry in self._session.get_inputs()
            if "rank" in entry.shape
        } | {
            name: np.ascontiguousarray(tensor.T * (ADAPTER_SCALE if name.endswith(".up") else 1))
            for name, tensor in adapters.items()
        }

    def new_buffers(self, adapted: bool = True) -> "OnnxBuffers":
        return OnnxBuffers(self._base, self._session, self._adapters, float(adapted))


class OnnxBuffers:
    def __init__(
        self, base: BaseModel, session: InferenceSession, adapters: Tensors, strength: float
    ) -> None:
        self._session, self._binding, self._strength = session, session.io_binding(), strength
        # The system backs this with memory only as tokens arrive.
        memory = mmap.mmap(-1, 4 * math.prod(base.cache_shape), access=mmap.ACCESS_COPY)
        self.array = np.frombuffer(memory, np.float32).reshape(base.cache_shape)
        self.lower = np.zeros(0)  # the last pass's states under the adapted layers, for training
        self._bind_new_outputs()
        for number, layer in enumerate(self.array):
            for part, buffer in zip("kv", layer, strict=True):
                shared = OrtValue.ortvalue_from_numpy(buffer)
                self._binding.bind_ortvalue_input(f"past_{part}{number}", shared)
                self._binding.bind_ortvalue_output(f"present_{part}{number}", shared)
        for name, tensor in adapters.items():
            self._binding.bind_cpu_input(name, tensor)

    def like(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32)

    def feed(self, tokens: Tokens, start: int, adapted: int) -> np.ndarray:
        count, length = len(tokens), start + len(tokens)
        strength = self._strength * (np.arange(count)[:, None] >= count - adapted)
        inputs = {
            "tokens": np.array([tokens]),
            "adapted": strength.astype(np.float32),
            "scored": np.arange(count - adapted, count),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        self._bind_new_outputs()
        self._session.run_with_iobinding(self._binding)
        outputs = self._binding.get_outputs_as_ortvaluevector()
        logits, self.lower = (outputs[index].numpy()[0].copy() for index in range(2))
        return np.asarray(logits)

    def _bind_new_outputs(self) -> None:
        """Their shapes change from call to call."""
        self._binding.bind_output("logits")
        self._binding.bind_output("lower")
