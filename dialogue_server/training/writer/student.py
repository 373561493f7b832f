"""The default writer as training runs it."""

from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dialogue_server.training.writer.frozen import Frozen
from dialogue_server.training.writer.lessons import UNTAUGHT_TOKEN, Lesson
from dialogue_server.writers.default.base import PROJECTIONS, BaseModel
from dialogue_server.writers.default.network import Network, attention
from dialogue_server.writers.default.prompt import ChatFormat
from model_kit import int4
from model_kit.adapters import AdapterWeights
from model_kit.tensors import Tokens


class Student:
    """Its weights are rounded as the serving graph has them, which the adapters make up for."""

    def __init__(self, weights: AdapterWeights, chat: ChatFormat, device: str) -> None:
        base, self._device = BaseModel.named(weights.base_model), device
        self.adapters = {n: nn.Parameter(self._moved(t.copy())) for n, t in weights.tensors.items()}
        layers, frozen = dict[int, dict[str, Tensor]](), dict[str, Frozen]()
        output = self._moved(base.output_layer(chat.writable))
        if device == "cpu":
            frozen["output"], output = Frozen(output), torch.empty(0)
        for number in range(base.layers):
            layers[number] = own = {n: self._rounded(t) for n, t in base.layer(number).items()}
            if device == "cpu":
                frozen |= {f"{number}.{name}": Frozen(own.pop(name)) for name in PROJECTIONS}
        norm, self._embeddings = self._moved(base.tensor("norm")), base.tensor("embed_tokens")
        self._network = Network(base, layers, self.adapters, norm, output, frozen)
        self._prefix, self._prefix_length = self._cache_of(chat.prefix), len(chat.prefix)

    def loss(self, lessons: list[Lesson]) -> Tensor:
        """The summed negative log-likelihood of their replies' tokens."""
        headers = [*dict.fromkeys(lesson.header for lesson in lessons)]
        parts = [*map(list, headers), *(lesson.tokens for lesson in lessons)]
        lengths = [len(part) for part in parts]
        starts = [0] * len(headers) + [len(lesson.header) for lesson in lessons]
        positions = np.concatenate([s + np.arange(n) for s, n in zip(starts, lengths, strict=True)])

        def attend(number: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            own, prefix = torch.split(torch.stack([keys, values]), lengths, 2), self._prefix[number]
            before = [[prefix]] * len(headers)
            before += [[prefix, own[headers.index(lesson.header)]] for lesson in lessons]
            each = zip(torch.split(queries, lengths, 1), before, own, strict=True)
            return torch.cat([attention(q, *torch.cat([*past, kv], 2)) for q, past, kv in each], 1)

        embedded = self._embedded([*chain(*parts)])
        with torch.autograd.graph.saved_tensors_hooks(_halved, Tensor.float):
            states = self._network.states(embedded, self._prefix_length + positions, True, attend)
        targets = torch.from_numpy(np.concatenate([each.targets for each in lessons]))
        taught = (targets := targets.to(self._device)) != UNTAUGHT_TOKEN
        logits = self._network.logits(states[-len(targets) :][taught])
        return functional.cross_entropy(logits, targets[taught], reduction="sum")

    def trained_tensors(self) -> dict[str, Tensor]:
        return {name: tensor.detach() for name, tensor in self.adapters.items()}

    def load_trained_tensors(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.trained_tensors().items():
            tensor.copy_(tensors[name])

    @torch.no_grad()
    def _cache_of(self, prefix: Tokens) -> list[Tensor]:
        cache = []

        def attend(_number: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            cache.append(torch.stack([keys, values]))
            return attention(queries, keys, values)

        self._network.states(self._embedded(prefix), np.arange(len(prefix)), False, attend)
        return cache

    def _embedded(self, tokens: Tokens) -> Tensor:
        return self._moved(self._embeddings[tokens])

    def _rounded(self, weight: np.ndarray) -> Tensor:
        return self._moved(int4.rounded(weight) if weight.ndim == 2 else weight)

    def _moved(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.astype(np.float32, copy=False)).to(self._device)


def _halved(saved: Tensor) -> Tensor:
    """The states that wait for the backward pass are most of the memory, and need few digits."""
    is_state = saved.ndim == 2 and saved.grad_fn is not None
    return saved.detach().bfloat16() if is_state else saved.detach()
