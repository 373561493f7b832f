"""The part of the default writer that training runs: its upper layers, with their adapters."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dialogue_server.training.writer.frozen import Frozen
from dialogue_server.training.writer.lessons import Lesson
from dialogue_server.writers.default.base import PROJECTIONS, BaseModel
from dialogue_server.writers.default.graph import first_adapted
from dialogue_server.writers.default.network import Network, attention
from dialogue_server.writers.default.prompt import ChatFormat
from model_kit import int4
from model_kit.adapters import AdapterWeights


class Student:
    """The upper layers, rounded as the serving graph has them, which the adapters make up for."""

    def __init__(self, weights: AdapterWeights, prefix: np.ndarray, device: str) -> None:
        base, self._device = BaseModel.named(weights.base_model), device
        self._first, self._prefix = first_adapted(base), self._moved(prefix)
        self.adapters = {n: nn.Parameter(self._moved(t.copy())) for n, t in weights.tensors.items()}
        output = self._moved(base.output_layer(ChatFormat(base.name).writable))
        layers, frozen = dict[int, dict[str, Tensor]](), dict[str, Frozen]()
        for number in range(self._first, base.layers):
            layers[number] = own = {n: self._rounded(t) for n, t in base.layer(number).items()}
            if device == "cpu":
                frozen |= {f"{number}.{name}": Frozen(own.pop(name)) for name in PROJECTIONS}
        norm = self._moved(base.tensor("norm"))
        self._network = Network(base, layers, self.adapters, norm, output, frozen)

    def loss(self, lessons: list[Lesson]) -> Tensor:
        """The mean negative log-likelihood of their tokens."""
        lengths = [len(lesson.targets) for lesson in lessons]
        starts = [self._prefix.shape[-2] + lesson.context.shape[-2] for lesson in lessons]
        positions = np.concatenate([s + np.arange(n) for s, n in zip(starts, lengths, strict=True)])

        def attend(number: int, *heads: Tensor) -> Tensor:
            layer, attended = number - self._first, []
            for lesson, queries, *own in zip(
                lessons, *(torch.split(each, lengths, 1) for each in heads), strict=True
            ):
                before = self._prefix[layer, :, 0], self._moved(lesson.context[layer, :, 0])
                keys, values = torch.cat([*before, torch.stack(own)], 2)
                attended.append(attention(queries, keys, values))
            return torch.cat(attended, 1)

        states = self._moved(np.concatenate([lesson.states for lesson in lessons]))
        states = self._network.states(states, positions, torch.ones_like(states[:, :1]), attend)
        targets = torch.from_numpy(np.concatenate([lesson.targets for lesson in lessons]))
        logits = self._network.logits(states)
        return functional.cross_entropy(logits, targets.to(self._device), ignore_index=-1)

    def trained_tensors(self) -> dict[str, Tensor]:
        return {name: tensor.detach() for name, tensor in self.adapters.items()}

    def load_trained_tensors(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.trained_tensors().items():
            tensor.copy_(tensors[name])

    def _rounded(self, weight: np.ndarray) -> Tensor:
        return self._moved(int4.rounded(weight) if weight.ndim == 2 else weight)

    def _moved(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.astype(np.float32, copy=False)).to(self._device)
