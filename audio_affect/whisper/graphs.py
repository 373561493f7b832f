"""Whisper's encoder and decoder as ONNX graphs.

Stock exports fix the window at 30 s and hide the middle layers, which voice affect reads.
"""

from pathlib import Path

import numpy as np

from model_kit.graph import FUSED, Graph
from model_kit.tensors import Tensors

VERSION = 4  # raise when the graphs change, so that cached ones are made again
LAYERS, HEADS, WIDTH, MELS = 6, 8, 512, 80
VOICE_LAYERS = (2, 3, 4)


class _WhisperGraph(Graph):
    def __init__(self, tensors: Tensors, many_rows: bool = False) -> None:
        """Int8 saves reading weights, but float32 multiplies `many_rows` sooner."""
        super().__init__()
        self._linear = self.exact_linear if many_rows else self.linear
        self.tensors = {name.removeprefix("model."): value for name, value in tensors.items()}

    def parameters(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        return self.tensors[f"{layer}.weight"], self.tensors[f"{layer}.bias"]

    def project(self, value: str, layer: str) -> str:
        weight, bias = self.tensors[f"{layer}.weight"], self.tensors.get(f"{layer}.bias")
        return self._linear(value, weight, bias)

    def normalise(self, value: str, layer: str) -> str:
        return self.op("LayerNormalization", value, *self.parameters(layer), epsilon=1e-5)

    def queries_keys_values(self, state: str, layer: str) -> list[str]:
        normal = self.normalise(state, f"{layer}.self_attn_layer_norm")
        return [self.project(normal, f"{layer}.self_attn.{part}_proj") for part in "qkv"]

    def attend(self, *queries_keys_values: str) -> str:
        return self.op("MultiHeadAttention", *queries_keys_values, domain=FUSED, num_heads=HEADS)

    def add_projected(self, state: str, value: str, layer: str) -> str:
        return self.op("Add", state, self.project(value, layer))

    def add_feed_forward(self, state: str, layer: str) -> str:
        wide = self.project(self.normalise(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.add_projected(state, self.op("Gelu", wide), f"{layer}.fc2")


def write_encoder(tensors: Tensors, path: Path, depth: int = LAYERS) -> None:
    """Outputs: each of VOICE_LAYERS, then `memory`, which means nothing at a lesser depth."""
    graph = _WhisperGraph(tensors, many_rows=True)
    state = graph.input("mel", np.float32, [1, MELS, "hops"])
    for layer, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
        convolved = graph.op("Conv", state, *graph.parameters(layer), pads=[1, 1], strides=[stride])
        state = graph.op("Gelu", convolved)
    positions = graph.input("positions", np.int64, ["frames"])
    embedded = graph.embedding(graph.tensors["encoder.embed_positions.weight"], positions)
    state = graph.op("Add", graph.op("Transpose", state, perm=[0, 2, 1]), embedded)
    states = []
    for number in range(depth):
        layer = f"encoder.layers.{number}"
        attended = graph.attend(*graph.queries_keys_values(state, layer))
        state = graph.add_projected(state, attended, f"{layer}.self_attn.out_proj")
        state = graph.add_feed_forward(state, layer)
        states.append(state)
    memory = graph.normalise(state, "encoder.layer_norm")
    for number in VOICE_LAYERS:
        graph.output(f"layer_{number}", states[number - 1])
    graph.output("memory", memory)
    graph.save(path)


def write_memory_reader(tensors: Tensors, path: Path) -> None:
    """Outputs: each decoder layer's keys and values for the audio, [1, head, frame, width]."""
    graph = _WhisperGraph(tensors, many_rows=True)
    memory = graph.input("memory", np.float32, [1, "frames", WIDTH])
    for number in range(LAYERS):
        for part in "kv":
            flat = graph.project(memory, f"decoder.layers.{number}.encoder_attn.{part}_proj")
            heads = graph.op("Reshape", flat, np.array([1, -1, HEADS, WIDTH // HEADS]))
            graph.output(f"audio_{part}{number}", graph.op("Transpose", heads, perm=[0, 2, 1, 3]))
    graph.save(path)


def write_decoder(tensors: Tensors, path: Path) -> None:
    """Outputs: `logits`, then each layer's keys and values for the text."""
    graph = _WhisperGraph(tensors)
    words = graph.tensors["decoder.embed_tokens.weight"]
    position_table = graph.tensors["decoder.embed_positions.weight"]
    state = graph.op(
        "Add",
        graph.embedding(words, graph.input("tokens", np.int64, [1, "new"])),
        graph.embedding(position_table, graph.input("positions", np.int64, ["new"])),
    )

    def keys_and_values(source: str, number: int) -> list[str]:
        shape: list[int | str] = [1, HEADS, f"{source}_length", WIDTH // HEADS]
        return [graph.input(f"{source}_{part}{number}", np.float32, shape) for part in "kv"]

    presents = []
    for number in range(LAYERS):
        layer = f"decoder.layers.{number}"
        inputs = [*graph.queries_keys_values(state, layer), "", "", ""]
        inputs += keys_and_values("text", number)
        attended, *present = graph.ops(
            "MultiHeadAttention", *inputs, count=3, domain=FUSED, num_heads=HEADS, unidirectional=1
        )
        presents += present
        state = graph.add_projected(state, attended, f"{layer}.self_attn.out_proj")
        normal = graph.normalise(state, f"{layer}.encoder_attn_layer_norm")
        queries = graph.project(normal, f"{layer}.encoder_attn.q_proj")
        attended = graph.attend(queries, *keys_and_values("audio", number))
        state = graph.add_projected(state, attended, f"{layer}.encoder_attn.out_proj")
        state = graph.add_feed_forward(state, layer)
    graph.output("logits", graph.linear(graph.normalise(state, "decoder.layer_norm"), words))
    for index, name in enumerate(presents):
        graph.output(f"present_{index}", name)
    graph.save(path)
