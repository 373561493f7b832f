"""Multiplying by an untrained weight in int8: a quarter of the memory, and quicker with VNNI."""

import math
from functools import cache
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor

_BLOCK, _LEVELS = 32, 127
_HAS_VNNI = torch.cpu._is_vnni_supported()  # without it, torch's int8 product is a plain loop


class Frozen:
    """Stands for `value @ weight.T`, and passes a gradient to the value. One copy serves both."""

    def __init__(self, weight: Tensor) -> None:
        weight = _rotated(_rotated(weight).T).T
        self._steps = _steps_of(weight)
        self._levels = (weight / self._steps).round_().to(torch.int8).contiguous()

    def __call__(self, value: Tensor) -> Tensor:
        product: Tensor = _Product.apply(value, self)  # type: ignore[no-untyped-call]
        return product

    def forward(self, value: Tensor) -> Tensor:
        return _rotated(_times(_rotated(value), self._levels.T).mul_(self._steps.T))

    def backward(self, gradient: Tensor) -> Tensor:
        return _rotated(_times(_rotated(gradient).mul_(self._steps.T), self._levels))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, value: Tensor, weight: Frozen) -> Tensor:
        context.weight = weight
        return weight.forward(value)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.weight.backward(gradient), None


def _times(rows: Tensor, levels: Tensor) -> Tensor:
    """It overwrites `rows`."""
    if not _HAS_VNNI:
        return rows @ levels.float()
    steps = _steps_of(rows)
    return torch._int_mm(rows.div_(steps).round_().to(torch.int8), levels) * steps


def _steps_of(rows: Tensor) -> Tensor:
    largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    return largest.clamp(min=1e-20) / _LEVELS


def _rotated(rows: Tensor) -> Tensor:
    """So that no one huge entry swamps its row. Doing it twice undoes it."""
    rotation = _rotation(math.gcd(rows.shape[1], _BLOCK))
    return (rows.reshape(-1, len(rotation)) @ rotation).view(rows.shape)


@cache
def _rotation(size: int) -> Tensor:
    return torch.from_numpy(hadamard(size)).float() / math.sqrt(size)
