"""The base model's shape and weights, read a layer at a time."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from safetensors import safe_open

from model_kit.errors import SetupError
from model_kit.hub import model_file
from model_kit.tensors import Tensors

BASE_MODEL = "HuggingFaceTB/SmolLM3-3B"
CAPACITY = 4096  # tokens in a KV cache, at 147 kB each in float32
PROJECTIONS = ("qkv", "out", "gate", "up", "down")
ADAPTED = ("qkv", "out", "down")
INDEX = "model.safetensors.index.json"


@dataclass(frozen=True)
class BaseModel:
    """A Llama with tied embeddings, some of whose layers have no rotary embedding."""

    name: str
    width: int
    heads: int
    key_heads: int
    rotary: tuple[bool, ...]  # for each layer
    theta: float
    epsilon: float

    @classmethod
    def named(cls, name: str) -> "BaseModel":
        config = json.loads(model_file(name, "config.json").read_bytes())
        if config["model_type"] != "smollm3":
            raise SetupError(f"{name} is no SmolLM3: serve it elsewhere, and use --writer URL.")
        shape = (config[k] for k in ("hidden_size", "num_attention_heads", "num_key_value_heads"))
        width, heads, key_heads = shape
        rotary, theta = tuple(map(bool, config["no_rope_layers"])), config["rope_theta"]
        return cls(name, width, heads, key_heads, rotary, theta, config["rms_norm_eps"])

    @property
    def layers(self) -> int:
        return len(self.rotary)

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def cache_shape(self) -> tuple[int, ...]:
        """A layer's keys come before its values."""
        return self.layers, 2, 1, self.key_heads, CAPACITY, self.head_width

    @cached_property
    def shards(self) -> dict[str, str]:
        """The file of each tensor."""
        return dict(json.loads(model_file(self.name, INDEX).read_bytes())["weight_map"])

    def angles(self, positions: np.ndarray) -> np.ndarray:
        steps = np.arange(0, self.head_width, 2) / self.head_width
        return np.outer(positions, self.theta**-steps)

    def tensor(self, name: str) -> np.ndarray:
        """As it is stored."""
        import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)

        name = f"model.{name}.weight"
        with safe_open(model_file(self.name, self.shards[name]), "numpy") as file:
            return np.asarray(file.get_tensor(name))

    def layer(self, number: int) -> Tensors:
        """Its `PROJECTIONS`, each [outputs, inputs], and its two norms."""

        def read(*names: str) -> np.ndarray:
            parts = [self.tensor(f"layers.{number}.{name}") for name in names]
            return np.concatenate(parts).astype(np.float32)

        return {
            "attention_norm": read("input_layernorm"),
            "qkv": read(*(f"self_attn.{part}_proj" for part in "qkv")),
            "out": read("self_attn.o_proj"),
            "mlp_norm": read("post_attention_layernorm"),
            **{part: read(f"mlp.{part}_proj") for part in ("gate", "up", "down")},
        }

    def output_layer(self, tokens: np.ndarray) -> np.ndarray:
        """For those tokens. What all rows share changes no probability, and costs precision."""
        rows = self.tensor("embed_tokens")[tokens].astype(np.float32)
        rows -= rows.mean(0)
        return np.asarray(rows)
