"""A small BERT with its adapters merged in, as an ONNX graph from tokens to their states."""

from pathlib import Path
from typing import Any

import numpy as np

from model_kit.adapters import AdapterWeights
from model_kit.graph import FUSED, Graph
from model_kit.tensors import Tensors

VERSION = 3  # raise when the graph changes, so that cached ones are made again


def write_bert(config: dict[str, Any], base: Tensors, weights: AdapterWeights, path: Path) -> None:
    graph = Graph()

    def project(value: str, layer: str) -> str:
        weight = weights.merged(f"model.{layer}", base[f"{layer}.weight"])
        return graph.op("Add", graph.op("MatMul", value, weight.T), base[f"{layer}.bias"])

    def add_and_normalise(value: str, other: str, part: str) -> str:
        scale, bias = base[f"{part}.LayerNorm.weight"], base[f"{part}.LayerNorm.bias"]
        total = graph.op("Add", value, other)
        return graph.op("LayerNormalization", total, scale, bias, epsilon=config["layer_norm_eps"])

    words, positions, kinds = (
        base[f"embeddings.{table}_embeddings.weight"]
        for table in ("word", "position", "token_type")
    )
    state = add_and_normalise(
        graph.embedding(words, graph.input("tokens", np.int64, [1, "length"])),
        graph.op("Gather", positions + kinds[0], graph.input("positions", np.int64, [1, "length"])),
        "embeddings",
    )
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        parts = (project(state, f"{layer}.attention.self.{p}") for p in ("query", "key", "value"))
        heads = config["num_attention_heads"]
        attended = graph.op("MultiHeadAttention", *parts, domain=FUSED, num_heads=heads)
        output = f"{layer}.attention.output"
        state = add_and_normalise(state, project(attended, f"{output}.dense"), output)
        wide = graph.op("Gelu", project(state, f"{layer}.intermediate.dense"))
        state = add_and_normalise(state, project(wide, f"{layer}.output.dense"), f"{layer}.output")
    graph.output("states", state)
    graph.save(path)
