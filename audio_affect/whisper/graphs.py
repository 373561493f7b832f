"""Whisper's encoder and decoder as ONNX graphs.

Stock exports fix the window at 30 s and hide the middle layers, which voice affect reads. Ours
part the encoder after those layers, so that whatever follows can be adapted to the speaker.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from model_kit.adapters import ADAPTER_SCALE
from model_kit.errors import SetupError
from model_kit.graph import FUSED, Graph
from model_kit.tensors import Tensors

VERSION = 5  # raise when the graphs change, so that cached ones are made again
WIDTH, MELS, HEAD_WIDTH = 512, 80, 64  # the first is of the Whisper that voice affect reads
VOICE_LAYERS = (2, 3, 4)
LOWER_LAYERS = VOICE_LAYERS[-1]


class Shape(NamedTuple):
    encoder_layers: int
    decoder_layers: int
    width: int

    @classmethod
    def of(cls, tensors: Tensors) -> Self:
        encoder, decoder = (
            sum(f"{half}.layers." in name and name.endswith(".fc1.bias") for name in tensors)
            for half in ("encoder", "decoder")
        )
        first = tensors.get("model.encoder.conv1.weight")
        if first is None or first.shape[1] != MELS or encoder < LOWER_LAYERS:
            raise SetupError(
                f"The recogniser must be a Whisper of {MELS} mel bands, as transformers saves it: "
                "try openai/whisper-small.en."
            )
        return cls(encoder, decoder, len(first))

    @property
    def heads(self) -> int:
        return self.width // HEAD_WIDTH


class _WhisperGraph(Graph):
    """`tensors` may hold adapters, as LAYER.down and LAYER.up, which count by `strength`."""

    def __init__(self, tensors: Tensors, many_rows: bool = False) -> None:
        """Int8 saves reading weights, but float32 multiplies `many_rows` sooner."""
        super().__init__()
        self._linear = self.exact_linear if many_rows else self.linear
        self.shape = Shape.of(tensors)
        self.tensors = {name.removeprefix("model."): value for name, value in tensors.items()}

    def parameters(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        return self.tensors[f"{layer}.weight"], self.tensors[f"{layer}.bias"]

    def project(self, value: str, layer: str) -> str:
        weight, bias = self.tensors[f"{layer}.weight"], self.tensors.get(f"{layer}.bias")
        projected = self._linear(value, weight, bias)
        if f"{layer}.up" not in self.tensors:
            return projected
        narrow = self.exact_linear(value, ADAPTER_SCALE * self.tensors[f"{layer}.down"])
        change = self.exact_linear(self.op("Mul", narrow, "strength"), self.tensors[f"{layer}.up"])
        return self.op("Add", projected, change)

    def normalise(self, value: str, layer: str) -> str:
        return self.op("LayerNormalization", value, *self.parameters(layer), epsilon=1e-5)

    def queries_keys_values(self, state: str, layer: str) -> list[str]:
        normal = self.normalise(state, f"{layer}.self_attn_layer_norm")
        return [self.project(normal, f"{layer}.self_attn.{part}_proj") for part in "qkv"]

    def attend(self, *queries_keys_values: str) -> str:
        heads = self.shape.heads
        return self.op("MultiHeadAttention", *queries_keys_values, domain=FUSED, num_heads=heads)

    def add_projected(self, state: str, value: str, layer: str) -> str:
        return self.op("Add", state, self.project(value, layer))

    def add_feed_forward(self, state: str, layer: str) -> str:
        wide = self.project(self.normalise(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.add_projected(state, self.op("Gelu", wide), f"{layer}.fc2")

    def encoder_layer(self, state: str, number: int) -> str:
        layer = f"encoder.layers.{number}"
        attended = self.attend(*self.queries_keys_values(state, layer))
        state = self.add_projected(state, attended, f"{layer}.self_attn.out_proj")
        return self.add_feed_forward(state, layer)


def write_encoder(tensors: Tensors, path: Path) -> None:
    """The lower layers. Outputs: each of VOICE_LAYERS."""
    graph = _WhisperGraph(tensors, many_rows=True)
    state = graph.input("mel", np.float32, [1, MELS, "hops"])
    for layer, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
        convolved = graph.op("Conv", state, *graph.parameters(layer), pads=[1, 1], strides=[stride])
        state = graph.op("Gelu", convolved)
    positions = graph.input("positions", np.int64, ["frames"])
    embedded = graph.embedding(graph.tensors["encoder.embed_positions.weight"], positions)
    state = graph.op("Add", graph.op("Transpose", state, perm=[0, 2, 1]), embedded)
    states = [state]
    for number in range(LOWER_LAYERS):
        states.append(graph.encoder_layer(states[-1], number))
    for number in VOICE_LAYERS:
        graph.output(f"layer_{number}", states[number])
    graph.save(path)


def write_memory_reader(tensors: Tensors, path: Path) -> None:
    """The upper layers. Outputs: each decoder layer's keys and values, [1, head, frame, width]."""
    graph = _WhisperGraph(tensors, many_rows=True)
    shape, state = graph.shape, graph.input("state", np.float32, [1, "frames", graph.shape.width])
    graph.input("strength", np.float32, [1])
    for number in range(LOWER_LAYERS, shape.encoder_layers):
        state = graph.encoder_layer(state, number)
    memory = graph.normalise(state, "encoder.layer_norm")
    for number in range(shape.decoder_layers):
        for part in "kv":
            flat = graph.project(memory, f"decoder.layers.{number}.encoder_attn.{part}_proj")
            heads = graph.op("Reshape", flat, np.array([1, -1, shape.heads, HEAD_WIDTH]))
            graph.output(f"audio_{part}{number}", graph.op("Transpose", heads, perm=[0, 2, 1, 3]))
    graph.save(path)


def write_decoder(tensors: Tensors, path: Path) -> None:
    """Outputs: `logits`, then each layer's keys and values for the text."""
    graph = _WhisperGraph(tensors)
    graph.input("strength", np.float32, [1])
    heads = graph.shape.heads
    words = graph.tensors["decoder.embed_tokens.weight"]
    position_table = graph.tensors["decoder.embed_positions.weight"]
    state = graph.op(
        "Add",
        graph.embedding(words, graph.input("tokens", np.int64, [1, "new"])),
        graph.embedding(position_table, graph.input("positions", np.int64, ["new"])),
    )

    def keys_and_values(source: str, number: int) -> list[str]:
        shape: list[int | str] = [1, heads, f"{source}_length", HEAD_WIDTH]
        return [graph.input(f"{source}_{part}{number}", np.float32, shape) for part in "kv"]

    presents = []
    for number in range(graph.shape.decoder_layers):
        layer = f"decoder.layers.{number}"
        inputs = [*graph.queries_keys_values(state, layer), "", "", ""]
        inputs += keys_and_values("text", number)
        attended, *present = graph.ops(
            "MultiHeadAttention", *inputs, count=3, domain=FUSED, num_heads=heads, unidirectional=1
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
