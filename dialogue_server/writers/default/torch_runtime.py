"""The CUDA path: bfloat16 in torch, a conversation at a time."""

import numpy as np
import torch
from torch import Tensor

from dialogue_server.writers.default.base import BaseModel
from dialogue_server.writers.default.network import Network, attention
from model_kit.cuda_graphs import serving_dtype
from model_kit.tensors import Tensors, Tokens


class TorchRuntime:
    def __init__(
        self, base: BaseModel, writable: np.ndarray, adapters: Tensors, device: str
    ) -> None:
        def moved(tensor: np.ndarray) -> Tensor:
            return torch.from_numpy(tensor.astype(np.float32)).to(device, serving_dtype(device))

        def all_moved(tensors: Tensors) -> dict[str, Tensor]:
            return {name: moved(tensor) for name, tensor in tensors.items()}

        layers = {number: all_moved(base.layer(number)) for number in range(base.layers)}
        ends = moved(base.tensor("norm")), moved(base.output_layer(writable))
        self._network = Network(base, layers, all_moved(adapters), *ends)
        self._embeddings = moved(base.tensor("embed_tokens"))

    def new_buffers(self, adapted: bool = True) -> "TorchBuffers":
        return TorchBuffers(self._network, self._embeddings, float(adapted))


class TorchBuffers:
    def __init__(self, network: Network, embeddings: Tensor, strength: float) -> None:
        self._network, self._embeddings, self._strength = network, embeddings, strength
        self.array = embeddings.new_zeros(network.base.cache_shape)

    def like(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.array)

    @torch.no_grad()
    def feed(self, tokens: Tokens, start: int, adapted: int) -> np.ndarray:
        positions, end = np.arange(start, start + len(tokens)), start + len(tokens)

        def attend(number: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            held = self.array[number, :, 0]
            held[:, :, start:end] = torch.stack([keys, values])
            return attention(queries, held[0, :, :end], held[1, :, :end])

        strength = self.like(self._strength * (positions[:, None] >= end - adapted))
        states = self._network.states(self._embeddings[tokens], positions, strength, attend)
        return self._network.logits(states[len(tokens) - adapted :]).float().cpu().numpy()
