"""The CUDA path: contexts share one static cache, and concurrent feeds run as one batch."""

import json
import math
from functools import partial
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import torch

from dialogue_server.agent.llama_graph import cache_shape
from dialogue_server.agent.llama_network import LlamaNetwork
from dialogue_server.agent.runtime import CAPACITY, Output
from model_kit.adapters import AdapterWeights
from model_kit.batching import DynamicBatcher
from model_kit.cuda_graphs import Program, Recorder, Row, bucket, serving_dtype
from model_kit.hub import model_file
from model_kit.tensors import Tensors, Tokens, load_tensors

# There is a graph for each combination of these.
_BATCHES = (1, 4, 16, 64)
_NEW_TOKENS = (1, 16, 64)  # more are read in steps, so a long prompt holds nobody up
_SPANS = (256, 768, CAPACITY)
_SLOTS = 128
_MEMORY_FRACTION = 0.25  # of what is free: a smaller GPU gets fewer slots


class BatchedRuntime:
    """With more contexts than slots, the longest idle loses its own, and re-reads when next fed."""

    def __init__(
        self, config: dict[str, Any], tensors: Tensors, device: str, slots: int = _SLOTS
    ) -> None:
        self.device, self._width = device, config["hidden_size"]
        recorder, dtype = Recorder(device), serving_dtype(device)
        if device == "cuda":
            size = 2 * config["num_hidden_layers"] * math.prod(cache_shape(config)) * dtype.itemsize
            slots = max(1, min(slots, int(_MEMORY_FRACTION * torch.cuda.mem_get_info()[0] / size)))
        network = LlamaNetwork(config, tensors, slots, device, dtype)
        self._programs = {
            span: Program(recorder, partial(network.step, span), _blank, _BATCHES, _NEW_TOKENS)
            for span in reversed(_SPANS)
        }
        self._slots = frozenset(range(1, slots + 1))
        self._owners = WeakKeyDictionary[_SlotCache, int]()  # the longest idle first
        self._read = DynamicBatcher(self._step, min(slots, _BATCHES[-1]))

    @classmethod
    def load(cls, weights: AdapterWeights, device: str, slots: int = _SLOTS) -> Self:
        config = json.loads(model_file(weights.base_model, "config.json").read_bytes())
        base, _ = load_tensors(model_file(weights.base_model, "model.safetensors"))
        merged = {name: weights.merged(name.removesuffix(".weight"), base[name]) for name in base}
        return cls(config, merged, device, slots)

    def new_cache(self) -> "_SlotCache":
        return _SlotCache(self._read)

    def _step(self, caches: list["_SlotCache"]) -> list[Output | None]:
        rows, ends = [], []
        for cache in caches:
            slot = self._claim(cache)
            tokens = cache.tokens[cache.held : cache.held + _NEW_TOKENS[-1]]
            rows.append((np.array(tokens), np.array([slot, cache.held, len(tokens)])))
            ends.append(cache.held + len(tokens))
        results = self._programs[bucket(max(ends), _SPANS)](list(rows))
        outputs: list[Output | None] = []
        for cache, end, result in zip(caches, ends, results, strict=True):
            cache.held = end
            # A state may be kept for long, and as a view it would keep the batch's logits too.
            output = Output(result[None, : self._width].copy(), result[None, self._width :])
            outputs.append(output if end == len(cache.tokens) else None)
        return outputs

    def _claim(self, cache: "_SlotCache") -> int:
        slot = self._owners.pop(cache, None)
        if slot is None:
            cache.held, owners = 0, dict(self._owners)
            free = self._slots.difference(owners.values())
            slot = min(free) if free else self._owners.pop(next(iter(owners)))
        self._owners[cache] = slot
        return slot


class _SlotCache:
    def __init__(self, read: "DynamicBatcher[_SlotCache, Output]") -> None:
        self._read = read
        self.tokens: Tokens = []
        self.held = 0  # how many of them its slot has, if it still has a slot

    def feed(self, tokens: Tokens, start: int, scored: int) -> Output:
        if not tokens or start + len(tokens) > CAPACITY:  # here, or its whole batch would fail
            raise ValueError(f"A context reads at least one token, and holds at most {CAPACITY}.")
        # A step scores one token. Only evaluation asks for more, and takes a step for each.
        first = len(tokens) - max(scored - 1, 0)
        self.tokens[start:], self.held = tokens[:first], min(self.held, start)
        outputs = [self._read(self)]
        for token in tokens[first:]:
            self.tokens.append(token)
            outputs.append(self._read(self))
        if scored <= 1:
            return Output(outputs[0].states, outputs[0].logits[:scored])
        return Output(*map(np.concatenate, zip(*outputs, strict=True)))


def _blank(size: int) -> Row:
    return np.zeros(size, np.int64), np.zeros(3, np.int64)
