"""One layer of the model in torch, for training and for a GPU. `graph` has the same in ONNX."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dialogue_server.writers.default.base import BaseModel
from model_kit.adapters import ADAPTER_SCALE

# From a layer's number and the new tokens' queries, keys and values, each [heads, tokens, width].
Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Network:
    base: BaseModel
    layers: Mapping[int, Mapping[str, Tensor]]
    adapters: Mapping[str, Tensor]
    norm: Tensor
    output: Tensor
    # Quicker products, by "layer.projection", for weights that `layers` then need not hold.
    frozen: Mapping[str, Callable[[Tensor], Tensor]] = field(default_factory=dict)

    def states(
        self, state: Tensor, positions: np.ndarray, adapted: Tensor, attend: Attend
    ) -> Tensor:
        """`state` is [tokens, width]. `adapted` is a column of ones and zeros."""
        angles = torch.from_numpy(np.tile(self.base.angles(positions), 2))
        waves = angles.cos().to(state), angles.sin().to(state)
        for number in self.layers:
            state = self._layer(number, state, waves, adapted, attend)
        return state

    def logits(self, state: Tensor) -> Tensor:
        return self._normalise(state, self.norm) @ self.output.T

    def _layer(
        self,
        number: int,
        state: Tensor,
        waves: tuple[Tensor, Tensor],
        adapted: Tensor,
        attend: Attend,
    ) -> Tensor:
        base, weights = self.base, self.layers[number]

        def project(value: Tensor, name: str) -> Tensor:
            frozen = self.frozen.get(f"{number}.{name}")
            product = frozen(value) if frozen else value @ weights[name].T
            if (down := self.adapters.get(f"{number}.{name}.down")) is None:
                return product
            up = self.adapters[f"{number}.{name}.up"]
            return product + (ADAPTER_SCALE * adapted * (value @ down.T)) @ up.T

        packed = project(self._normalise(state, weights["attention_norm"]), "qkv")
        heads = packed.view(len(state), -1, base.head_width).transpose(0, 1)
        queries, keys, values = heads[: base.heads], *heads[base.heads :].chunk(2)
        if base.rotary[number]:
            queries, keys = _rotated(queries, *waves), _rotated(keys, *waves)
        attended = attend(number, queries, keys, values).transpose(0, 1).flatten(1)
        state = state + project(attended, "out")
        normal = self._normalise(state, weights["mlp_norm"])
        gated = functional.silu(project(normal, "gate")) * project(normal, "up")
        return state + project(gated, "down")

    def _normalise(self, state: Tensor, scale: Tensor) -> Tensor:
        return functional.rms_norm(state, scale.shape, scale, self.base.epsilon)


def attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """The queries are those of the last keys."""
    new, length = queries.shape[1], keys.shape[1]
    seen = torch.ones(new, length, dtype=torch.bool, device=keys.device).tril(length - new)
    batch = queries[None], keys[None], values[None]
    return functional.scaled_dot_product_attention(*batch, seen, enable_gqa=True)[0]


def _rotated(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = heads.chunk(2, -1)
    return heads * cos + torch.cat([-second, first], -1) * sin
