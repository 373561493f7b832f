"""The base model, its prompt format and its runtime, loaded together."""

import hashlib
import threading
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from dialogue_server.writers.default import graph
from dialogue_server.writers.default.base import BaseModel
from dialogue_server.writers.default.cache import Buffers, KVCache
from dialogue_server.writers.default.onnx_runtime import OnnxRuntime
from dialogue_server.writers.default.prompt import ChatFormat
from model_kit.adapters import AdapterWeights
from model_kit.cache import converted
from model_kit.jobs import give_way
from model_kit.tensors import Tokens

SHIPPED_WRITER = Path(__file__).with_name("writer.safetensors")
_SHORT_HEADER, _KEPT_HEADERS = 24, 2  # tokens; and personas, at up to 400 MB each
_READ_AT_A_TIME = 64  # tokens: the runtime keeps the memory of its longest pass


def writer_weights(path: Path | None) -> AdapterWeights:
    return AdapterWeights.load(path or SHIPPED_WRITER, "writer")


class Runtime(Protocol):
    def new_buffers(self, adapted: bool = True) -> Buffers: ...


class Model:
    def __init__(self, weights: AdapterWeights, device: str, cache: Path, threads: int) -> None:
        self.base, self.format = (
            BaseModel.named(weights.base_model),
            ChatFormat(weights.base_model),
        )
        parts = self.base, self.format.writable, weights.tensors
        if device == "cpu":
            self._runtime: Runtime = OnnxRuntime(*parts, cache, threads)
        else:
            from dialogue_server.writers.default.torch_runtime import TorchRuntime

            self._runtime = TorchRuntime(*parts, device)
        self._headers: dict[tuple[int, ...], KVCache] = {}  # the longest unused first
        self._lock = threading.Lock()
        self._device, self._cache, self._has_adapters = device, cache, bool(weights.tensors)
        self.prefix_cache = self.read_once("instructions", self.format.prefix)

    def read_once(self, name: str, prefix: Tokens) -> Any:
        """Its KV cache. A CPU takes seconds to make that, so there it is kept on disk."""

        def read() -> Any:
            buffers = self._runtime.new_buffers()
            for start in range(0, len(prefix), _READ_AT_A_TIME):
                buffers.feed(prefix[start : start + _READ_AT_A_TIME], start, 0)
            return buffers.array[..., : len(prefix), :] * 1

        def write(path: Path) -> None:
            with path.open("wb") as file:
                np.save(file, read())

        if self._device != "cpu":
            return read()
        text = hashlib.sha256(str(prefix).encode()).hexdigest()
        identity = f"{self.base.name} {graph.VERSION} {text}"
        return np.load(converted(self._cache, name, identity, write, ".npy"), mmap_mode="r")

    def plain_cache(self, prefix: Tokens, held: Any) -> KVCache:
        """Of the base model alone, for a task that the adapters were not taught."""
        return KVCache(self.base, self._runtime.new_buffers(adapted=False), prefix, held, False)

    def new_cache(self) -> KVCache:
        buffers = self._runtime.new_buffers()
        return KVCache(
            self.base, buffers, self.format.prefix, self.prefix_cache, self._has_adapters
        )

    def cache_with(self, header: Tokens) -> KVCache:
        """A long header is read once, for all the conversations that begin with it."""
        if len(header) - len(self.format.prefix) <= _SHORT_HEADER:
            return self.new_cache()
        with self._lock:
            kept = self._headers.pop(tuple(header), None)
            if not kept and len(self._headers) >= _KEPT_HEADERS:
                del self._headers[next(iter(self._headers))]
            self._headers[tuple(header)] = kept = kept or self.new_cache()
        while True:
            give_way()
            with self._lock:  # never held while giving way, or the next job could not go on
                if not kept.read_some(header):
                    held = kept.buffers.array[..., : len(header), :]
                    buffers = self._runtime.new_buffers()
                    return KVCache(self.base, buffers, header, held, self._has_adapters)
