"""The agent's base model, with its adapters merged in, as an int8 ONNX graph."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from dialogue_server.agent.runtime import CAPACITY
from model_kit.adapters import AdapterWeights
from model_kit.graph import FUSED, Graph
from model_kit.tensors import Tensors

VERSION = 5  # raise when the graph changes, so that cached ones are made again
# The first and last few have activations so huge that even spread out they drown the rest.
_OUTER_LAYERS = 4


def covers(config: dict[str, Any]) -> bool:
    """Plain Llama models such as SmolLM2, up to the size that one ONNX file holds."""
    plain = config["model_type"] == "llama" and "rope_theta" in config
    extras = any(config.get(key) for key in ("rope_scaling", "attention_bias", "mlp_bias"))
    return bool(plain and not extras and config["hidden_size"] <= 1024)


def cache_shape(config: dict[str, Any]) -> list[int]:
    head_width = config["hidden_size"] // config["num_attention_heads"]
    return [1, config["num_key_value_heads"], CAPACITY, head_width]


def write_llama(config: dict[str, Any], base: Tensors, weights: AdapterWeights, path: Path) -> None:
    graph = Graph()
    _, key_heads, _, head_width = cache_shape(config)
    frequencies = config["rope_theta"] ** (-np.arange(0, head_width, 2) / head_width)
    angles = np.outer(np.arange(CAPACITY), frequencies)
    rotations = [graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]
    lengths = [graph.input("last_position", np.int32, [1]), graph.input("length", np.int32, [])]
    # New tokens may form a tree: each has its own position, and sees only what came before it.
    positions = graph.input("positions", np.int64, [1, "new"])
    unseen = graph.input("unseen", np.float32, [1, 1, "new", "length"])

    # The residual stream is kept turned by a fixed rotation, which the weights undo. That spreads
    # its few huge activations, so that a normalised state suits one scale and a quicker product.
    width = config["hidden_size"]
    turn = _rotation(width)
    # So are each head's values, and the wide state, which two small rotations turn as one.
    wide = config["intermediate_size"]
    side = math.gcd(wide, 64)
    head_turn, across, down = _rotation(head_width), _rotation(side), _rotation(wide // side)

    def merged(*layers: str) -> np.ndarray:
        return np.concatenate([weights.merged(name, base[f"{name}.weight"]) for name in layers])

    def normalise(value: str) -> str:
        ones, epsilon = np.ones(width, np.float32), config["rms_norm_eps"]
        return graph.op("SimplifiedLayerNormalization", value, ones, epsilon=epsilon)

    def read(quantised: str, norm: str, weight: np.ndarray) -> str:
        return graph.linear_of_normal(quantised, weight * base[f"{norm}.weight"] @ turn)

    def add(state: str, value: str, weight: np.ndarray, outer: bool) -> str:
        linear = graph.linear if outer else graph.linear_of_spread
        return graph.op("Add", state, linear(value, turn.T @ weight))

    def spread(value: str) -> str:
        grid = graph.op("Reshape", value, np.array([-1, wide // side, side]))
        grid = graph.op("MatMul", down.T, graph.op("MatMul", grid, across))
        return graph.op("Reshape", grid, np.array([1, -1, wide]))

    words = base["model.embed_tokens.weight"]
    state = graph.embedding(words @ turn, graph.input("tokens", np.int64, [1, "new"]))
    for number in range(config["num_hidden_layers"]):
        layer = f"model.layers.{number}"
        outer = not _OUTER_LAYERS <= number < config["num_hidden_layers"] - _OUTER_LAYERS
        parts = merged(*(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        of_values = parts[-key_heads * head_width :].reshape(key_heads, head_width, width)
        of_values[:] = head_turn.T @ of_values
        packed = read(graph.quantise_normal(normalise(state)), f"{layer}.input_layernorm", parts)
        past = [graph.input(f"past_{p}{number}", np.float32, [*cache_shape(config)]) for p in "kv"]
        attended, keys, values = graph.ops(
            "GroupQueryAttention",
            *(packed, "", "", *past, *lengths, *rotations, positions, unseen),
            count=3,
            domain=FUSED,
            num_heads=config["num_attention_heads"],
            kv_num_heads=key_heads,
            do_rotary=1,
        )
        graph.output(f"present_k{number}", keys)
        graph.output(f"present_v{number}", values)
        weight = merged(f"{layer}.self_attn.o_proj").reshape(-1, head_width) @ head_turn
        state = add(state, attended, weight.reshape(width, -1), outer)
        normal, norm = graph.quantise_normal(normalise(state)), f"{layer}.post_attention_layernorm"
        gate, up = (read(normal, norm, merged(f"{layer}.mlp.{p}_proj")) for p in ("gate", "up"))
        gate = graph.op("QuickGelu", gate, domain=FUSED, alpha=1.0)  # which is SiLU
        gated, weight = graph.op("Mul", gate, up), merged(f"{layer}.mlp.down_proj")
        if not outer:
            gated, weight = spread(gated), down.T @ weight.reshape(width, -1, side) @ across
        state = add(state, gated, weight.reshape(width, wide), outer)
    state = normalise(state)
    # The output layer is a fifth of the model, so it runs only on the rows asked for. What all its
    # rows share changes no probability, and would cost precision.
    scored = graph.op("Gather", state, graph.input("scored", np.int64, ["scored"]), axis=1)
    output = base.get("lm_head.weight", words)
    logits = read(graph.quantise_normal(scored), "model.norm", output - output.mean(0))
    graph.output("logits", logits)
    graph.output("states", graph.op("MatMul", state, turn.T * base["model.norm.weight"]))
    graph.save(path)


def _rotation(size: int) -> np.ndarray:
    random = np.random.default_rng(0).normal(size=(size, size))
    return np.asarray(np.linalg.qr(random)[0], np.float32)
