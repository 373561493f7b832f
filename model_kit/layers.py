"""Network layers over numpy or torch, so that serving and training share each equation."""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any  # numpy's when serving on a CPU, and otherwise torch's


class Layers:
    """Weights are known by name. Their shapes are for training, which makes them on first use."""

    def __init__(self, tensors: dict[str, Array], library: ModuleType = np) -> None:
        self.tensors, self.library = tensors, library

    def put(self, values: np.ndarray) -> Array:
        """To where the weights are."""
        return values

    def fetch(self, values: Array) -> np.ndarray:
        return np.asarray(values)

    def weight(self, name: str, shape: tuple[int, ...], spread: float, mean: float = 0) -> Array:
        return self.tensors[name]

    def dropout(self, values: Array) -> Array:
        return values

    def product(self, name: str, values: Array, width: int, scale: float = 1) -> Array:
        inputs = values.shape[-1]
        weight = self.weight(name, (inputs, width), scale * inputs**-0.5)
        # As one matrix: numpy reads the weights afresh for each of a stack.
        return (values.reshape(-1, inputs) @ weight).reshape(*values.shape[:-1], weight.shape[1])

    def linear(self, name: str, values: Array, width: int, scale: float = 1) -> Array:
        return self.product(name, values, width, scale) + self.weight(f"{name}_bias", (width,), 0)

    def embedding(self, name: str, indices: Array, count: int, width: int) -> Array:
        return self.weight(name, (count, width), 0.3)[indices]

    def scalar(self, name: str, start: float) -> Array:
        return self.weight(name, (1,), 0, start)

    def join(self, parts: list[Array]) -> Array:
        return self.library.concatenate(parts, axis=-1)

    def tanh(self, values: Array) -> Array:
        return self.library.tanh(values)

    def sigmoid(self, values: Array) -> Array:
        return (1 + self.tanh(values / 2)) / 2

    def log_sum_exp(self, values: Array) -> Array:
        """Over the last axis, which is kept."""
        top = self.library.amax(values, axis=-1, keepdims=True)
        return top + self.library.log(self.library.exp(values - top).sum(axis=-1, keepdims=True))

    def softmax(self, values: Array) -> Array:
        return self.library.exp(values - self.log_sum_exp(values))

    def normalise(self, values: Array) -> Array:
        return values / ((values * values).mean(axis=-1, keepdims=True) + 1e-6) ** 0.5
