"""BERT and its kin MPNet and ELECTRA, with any adapters merged in, as ONNX graphs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from model_kit.adapters import AdapterWeights
from model_kit.graph import FUSED, Graph
from model_kit.tensors import Tensors

VERSION = 3  # raise when the graph changes, so that cached ones are made again
MAX_TOKENS = 128
_WIDE = 768  # from here on, a BERT is too slow in float32 to read every turn

# The query, key, value and output projections of a layer's attention, and its normalisation.
_BERT = ("self.query", "self.key", "self.value", "output.dense", "output")
_MPNET = ("attn.q", "attn.k", "attn.v", "attn.o", "")


@dataclass(frozen=True)
class _Stack:
    config: dict[str, Any]
    base: Tensors
    weights: AdapterWeights
    int8: bool = False
    graph: Graph = field(default_factory=Graph)

    def project(self, value: str, layer: str) -> str:
        weight = self.weights.merged(f"model.{layer}", self.base[f"{layer}.weight"])
        if self.int8:
            return self.graph.linear(value, weight, self.base[f"{layer}.bias"])
        product = self.graph.op("MatMul", value, weight.T)
        return self.graph.op("Add", product, self.base[f"{layer}.bias"])

    def add_and_normalise(self, value: str, other: str, part: str) -> str:
        scale, bias = (self.base[f"{part}.LayerNorm.{name}"] for name in ("weight", "bias"))
        total, epsilon = self.graph.op("Add", value, other), self.config["layer_norm_eps"]
        return self.graph.op("LayerNormalization", total, scale, bias, epsilon=epsilon)

    def embed(self, positions: np.ndarray, rows: int | str, kinds: np.ndarray | None = None) -> str:
        graph, table = self.graph, self.base["embeddings.word_embeddings.weight"]
        words = graph.embedding(table, graph.input("tokens", np.int64, [rows, "length"]))
        places = graph.op("Gather", positions, graph.input("positions", np.int64, [1, "length"]))
        if kinds is not None:
            sides = graph.op("Gather", kinds, graph.input("kinds", np.int64, [rows, "length"]))
            places = graph.op("Add", places, sides)
        return self.add_and_normalise(words, places, "embeddings")

    def layers(self, state: str, names: tuple[str, ...], *attention_inputs: str) -> list[str]:
        """The state after each layer."""
        states, heads = [], self.config["num_attention_heads"]
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            *inputs, output, norm = (f"{layer}.attention.{name}".rstrip(".") for name in names)
            parts = (*(self.project(state, name) for name in inputs), *attention_inputs)
            attended = self.graph.op("MultiHeadAttention", *parts, domain=FUSED, num_heads=heads)
            state = self.add_and_normalise(state, self.project(attended, output), norm)
            wide = self.graph.op("Gelu", self.project(state, f"{layer}.intermediate.dense"))
            narrow = self.project(wide, f"{layer}.output.dense")
            states.append(state := self.add_and_normalise(state, narrow, f"{layer}.output"))
        return states


def write_bert(config: dict[str, Any], base: Tensors, weights: AdapterWeights, path: Path) -> None:
    stack = _Stack(config, base, weights, int8=config["hidden_size"] >= _WIDE)
    positions, kinds = (
        base[f"embeddings.{t}_embeddings.weight"] for t in ("position", "token_type")
    )
    stack.graph.output("states", stack.layers(stack.embed(positions + kinds[0], 1), _BERT)[-1])
    stack.graph.save(path)


def write_electra(
    config: dict[str, Any], base: Tensors, weights: AdapterWeights, path: Path
) -> None:
    """A classifier of one pair of texts, in int8. It gives a logit."""
    base = {name.removeprefix("electra."): tensor for name, tensor in base.items()}
    graph = (stack := _Stack(config, base, weights, int8=True)).graph
    positions, kinds = (
        base[f"embeddings.{t}_embeddings.weight"] for t in ("position", "token_type")
    )
    states = stack.layers(stack.embed(positions, 1, kinds), _BERT)[-1]
    first = graph.op("Gather", states, np.array([0]), axis=1)
    hidden = graph.op("Gelu", stack.project(first, "classifier.dense"))
    head = (base[f"classifier.out_proj.{name}"] for name in ("weight", "bias"))
    graph.output("logit", graph.exact_linear(hidden, *head))
    graph.save(path)


def write_mpnet(config: dict[str, Any], base: Tensors, layers: tuple[int, ...], path: Path) -> None:
    """For texts of one length. It gives their mean states after each of `layers`, side by side."""
    stack = _Stack(config, base, AdapterWeights("", {}))
    graph = stack.graph
    positions = base["embeddings.position_embeddings.weight"][config["pad_token_id"] + 1 :]
    state = stack.embed(positions, "texts")
    table = base["encoder.relative_attention_bias.weight"]
    bias = np.ascontiguousarray(table[_distance_buckets(len(table))].transpose(2, 0, 1)[None])
    length = graph.op("Shape", "tokens", start=1)
    ends = graph.op("Concat", length, length, axis=0)
    bias_now = graph.op("Slice", bias, np.array([0, 0]), ends, np.array([2, 3]))
    states = stack.layers(state, _MPNET, "", "", bias_now)
    joined = graph.op("Concat", *(states[number - 1] for number in layers), axis=2)
    graph.output("means", graph.op("ReduceMean", joined, np.array([1]), keepdims=0))
    graph.save(path)


def _distance_buckets(count: int) -> np.ndarray:
    """[query, key], as in T5: half for each direction, exact when near and logarithmic beyond."""
    ahead = np.arange(MAX_TOKENS) - np.arange(MAX_TOKENS)[:, None]
    distance, half, exact = np.abs(ahead), count // 2, count // 4
    far = np.log2(np.maximum(distance, exact) / exact) / np.log2(128 / exact) * (half - exact)
    buckets = np.where(distance < exact, distance, np.minimum(exact + far.astype(int), half - 1))
    return np.asarray(buckets + half * (ahead > 0))
