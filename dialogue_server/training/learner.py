"""The torch side of `Layers`, which makes each weight when it is first used."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from model_kit.layers import Layers


class Learner(Layers):
    def __init__(self, device: str, dropout: float) -> None:
        super().__init__({}, torch)
        self._device, self._dropout = device, dropout

    def weight(self, name: str, shape: tuple[int, ...], spread: float, mean: float = 0) -> Tensor:
        if name not in self.tensors:
            self.tensors[name] = nn.Parameter((mean + spread * torch.randn(shape)).to(self._device))
        weight: Tensor = self.tensors[name]
        return weight

    def dropout(self, values: Tensor) -> Tensor:
        return functional.dropout(values, self._dropout, training=torch.is_grad_enabled())

    def trained_tensors(self) -> dict[str, Tensor]:
        return {name: weight.detach() for name, weight in self.tensors.items()}

    def load_trained_tensors(self, tensors: dict[str, Tensor]) -> None:
        for name, weight in self.trained_tensors().items():
            weight.copy_(tensors[name])
