"""Training through a frozen model in int8, which a CPU with VNNI multiplies twice as fast.

It is compiled, so that the steps of quantising are fused.
"""

import math
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from dialogue_server.agent.network import AgentNetwork, layers_of, projection

_BLOCK, _LEVELS = 32, 127


def compile_in_int8(network: AgentNetwork) -> None:
    layers = layers_of(network.model)
    for parent in list(layers.modules()):
        for name, child in list(parent.named_children()):
            if (weight := projection(child)) is not None:
                setattr(parent, name, Int8Linear(weight, getattr(child, "bias", None)))
    # Layer by layer, they share a few compilations.
    for part in (*layers, network.token_loss):
        part.compile(dynamic=True)


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.bias = bias
        self.ahead, self.back = _Matrix(weight), _Matrix(weight.T)

    def forward(self, inputs: Tensor) -> Tensor:
        matrices = (*self.ahead.buffers(), *self.back.buffers())
        rows: Tensor = _Product.apply(inputs.flatten(0, -2), *matrices)  # type: ignore[no-untyped-call]
        outputs = rows.view(*inputs.shape[:-1], -1).clone()  # an adapter adds to it in place
        return outputs if self.bias is None else outputs + self.bias


class _Matrix(nn.Module):
    """Both sides of a product are rotated, so that no one huge entry swamps its row."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        size = math.gcd(weight.shape[1], _BLOCK)
        rotation = torch.from_numpy(hadamard(size)).float()
        levels, scales = _quantised(weight.float() / size, rotation)
        self.register_buffer("levels", levels.T.contiguous())
        self.register_buffer("scales", scales.T)
        self.register_buffer("rotation", rotation.to(weight.dtype))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, *matrices: Tensor) -> Tensor:
        context.save_for_backward(*matrices[3:])
        return _times(rows, *matrices[:3])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _times(gradient, *context.saved_tensors), *[None] * 6


def _times(rows: Tensor, levels: Tensor, scales: Tensor, rotation: Tensor) -> Tensor:
    own_levels, own_scales = _quantised(rows, rotation)
    return (torch._int_mm(own_levels, levels) * own_scales * scales).to(rows.dtype)


def _quantised(rows: Tensor, rotation: Tensor) -> tuple[Tensor, Tensor]:
    rotated = (rows.reshape(-1, len(rotation)) @ rotation).view(rows.shape).float()
    scales = rotated.abs().amax(1, keepdim=True).clamp(min=1e-20) / _LEVELS
    return (rotated / scales).round().to(torch.int8), scales
