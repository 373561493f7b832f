"""Multiplying by an untrained weight in int8, which a CPU does over twice as fast as float32."""

import math
import warnings
from functools import cache
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor

_BLOCK = 64
_LEVELS = 63  # short of 127: CPUs without VNNI add pairs of products in 16 bits


class Frozen:
    """Stands for `value @ weight.T`, and passes a gradient to the value."""

    def __init__(self, weight: Tensor) -> None:
        self.forward, self.backward = _Packed(weight), _Packed(weight.T)

    def __call__(self, value: Tensor) -> Tensor:
        product: Tensor = _Product.apply(value, self)  # type: ignore[no-untyped-call]
        return product


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, value: Tensor, weight: Frozen) -> Tensor:
        context.weight = weight
        return weight.forward.times(value)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.weight.backward.times(gradient), None


class _Packed:
    def __init__(self, weight: Tensor) -> None:
        rows, sizes = _spread(weight)
        with warnings.catch_warnings(action="ignore"):  # torch has no other int8 product for AVX2
            zeros = torch.zeros(len(rows), dtype=torch.int64)
            levels = torch.quantize_per_channel(rows, sizes / _LEVELS, zeros, 0, torch.qint8)
            self._packed = torch.ops.quantized.linear_prepack(levels, None)

    def times(self, value: Tensor) -> Tensor:
        rows, sizes = _spread(value)  # torch would give every row the same scale
        product: Tensor = torch.ops.quantized.linear_dynamic(rows / sizes[:, None], self._packed)
        return product.mul_(sizes[:, None])


def _spread(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Rotated, so that no one huge entry swamps its row; and each row's largest."""
    rotation = _rotation(math.gcd(rows.shape[1], _BLOCK))
    rotated = (rows.reshape(-1, len(rotation)) @ rotation).view(rows.shape)
    return rotated, rotated.abs().amax(1).clamp(min=1e-20)


@cache
def _rotation(size: int) -> Tensor:
    return torch.from_numpy(hadamard(size)).float() / math.sqrt(size)
