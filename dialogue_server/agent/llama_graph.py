"""The agent's base model, with its adapters merged in, as an int8 ONNX graph."""

from pathlib import Path
from typing import Any

import numpy as np

from dialogue_server.agent.runtime import CAPACITY
from dialogue_server.agent.weights import AgentWeights
from model_kit.graph import FUSED, Graph
from model_kit.tensors import Tensors

VERSION = 1  # raise when the graph changes, so that cached ones are made again


def cache_shape(config: dict[str, Any]) -> list[int]:
    head_width = config["hidden_size"] // config["num_attention_heads"]
    return [1, config["num_key_value_heads"], CAPACITY, head_width]


def write_llama(config: dict[str, Any], base: Tensors, weights: AgentWeights, path: Path) -> None:
    graph = Graph()
    _, key_heads, _, head_width = cache_shape(config)
    frequencies = config["rope_theta"] ** (-np.arange(0, head_width, 2) / head_width)
    angles = np.outer(np.arange(CAPACITY), frequencies)
    rotations = [graph.constant(turn(angles).astype(np.float32)) for turn in (np.cos, np.sin)]
    lengths = [graph.input("last_position", np.int32, [1]), graph.input("length", np.int32, [])]

    def project(value: str, *layers: str) -> str:
        merged = [weights.merged(layer, base[f"{layer}.weight"]) for layer in layers]
        return graph.linear(value, np.concatenate(merged))

    def normalise(value: str, layer: str) -> str:
        scale, epsilon = base[f"{layer}.weight"], config["rms_norm_eps"]
        return graph.op("SimplifiedLayerNormalization", value, scale, epsilon=epsilon)

    words = base["model.embed_tokens.weight"]
    state = graph.embedding(words, graph.input("tokens", np.int64, [1, "new"]))
    for number in range(config["num_hidden_layers"]):
        layer = f"model.layers.{number}"
        normal = normalise(state, f"{layer}.input_layernorm")
        packed = project(normal, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        past = [graph.input(f"past_{p}{number}", np.float32, [*cache_shape(config)]) for p in "kv"]
        attended, keys, values = graph.ops(
            "GroupQueryAttention",
            *(packed, "", "", *past, *lengths, *rotations),
            count=3,
            domain=FUSED,
            num_heads=config["num_attention_heads"],
            kv_num_heads=key_heads,
            do_rotary=1,
        )
        graph.output(f"present_k{number}", keys)
        graph.output(f"present_v{number}", values)
        state = graph.op("Add", state, project(attended, f"{layer}.self_attn.o_proj"))
        normal = normalise(state, f"{layer}.post_attention_layernorm")
        gate = project(normal, f"{layer}.mlp.gate_proj")
        gate = graph.op("QuickGelu", gate, domain=FUSED, alpha=1.0)  # which is SiLU
        wide = graph.op("Mul", gate, project(normal, f"{layer}.mlp.up_proj"))
        state = graph.op("Add", state, project(wide, f"{layer}.mlp.down_proj"))
    state = normalise(state, "model.norm")
    # The output layer is a fifth of the model, so it runs only on the rows asked for.
    scored = graph.op("Gather", state, graph.input("scored", np.int64, ["scored"]), axis=1)
    graph.output("logits", graph.linear(scored, base.get("lm_head.weight", words)))
    graph.output("states", state)
    graph.save(path)
