"""The base model as an int4 ONNX graph. The adapters are inputs, so one conversion serves any."""

from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from dialogue_server.writers.default.base import ADAPTED, CAPACITY, BaseModel
from model_kit.graph import FUSED, Graph
from model_kit.tensors import Tensors

VERSION = 3  # raise when the graph changes, so that cached ones are made again
_OUTPUT_PARTS = 8  # so that rounding them takes little memory


def first_adapted(base: BaseModel) -> int:
    """The upper two thirds of the layers have adapters."""
    return base.layers // 3


def write_graph(base: BaseModel, writable: np.ndarray, path: Path) -> None:
    """Its logits are those of the `writable` tokens."""
    graph = Graph(weights=path.with_suffix(".weights"))
    angles = base.angles(np.arange(CAPACITY))
    waves = [graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]
    lengths = [graph.input("last_position", np.int32, [1]), graph.input("length", np.int32, [])]
    strength = graph.input("adapted", np.float32, ["new", 1])

    def normalise(value: str, scale: np.ndarray) -> str:
        return graph.op("SimplifiedLayerNormalization", value, scale, epsilon=base.epsilon)

    def project(value: str, number: int, weights: Tensors, name: str) -> str:
        product = graph.int4_linear(value, weights[name])
        if number < first_adapted(base) or name not in ADAPTED:
            return product
        outputs, inputs = weights[name].shape
        down = graph.input(f"{number}.{name}.down", np.float32, [inputs, "rank"])
        up = graph.input(f"{number}.{name}.up", np.float32, ["rank", outputs])
        narrow = graph.op("Mul", graph.op("MatMul", value, down), strength)
        return graph.op("Add", product, graph.op("MatMul", narrow, up))

    state = graph.embedding(
        base.tensor("embed_tokens"), graph.input("tokens", np.int64, [1, "new"])
    )
    for number in track(range(base.layers), "Layers", console=Console(stderr=True)):
        if number == first_adapted(base):
            graph.output("lower", graph.op("Identity", state))
        weights = base.layer(number)
        packed = project(normalise(state, weights["attention_norm"]), number, weights, "qkv")
        past = [graph.input(f"past_{p}{number}", np.float32, [*base.cache_shape[2:]]) for p in "kv"]
        attended, keys, values = graph.ops(
            "GroupQueryAttention",
            *(packed, "", "", *past, *lengths, *(waves if base.rotary[number] else ())),
            count=3,
            domain=FUSED,
            num_heads=base.heads,
            kv_num_heads=base.key_heads,
            do_rotary=int(base.rotary[number]),
        )
        graph.output(f"present_k{number}", keys)
        graph.output(f"present_v{number}", values)
        state = graph.op("Add", state, project(attended, number, weights, "out"))
        normal = normalise(state, weights["mlp_norm"])
        gate, up = (project(normal, number, weights, name) for name in ("gate", "up"))
        gate = graph.op("QuickGelu", gate, domain=FUSED, alpha=1.0)  # which is SiLU
        state = graph.op("Add", state, project(graph.op("Mul", gate, up), number, weights, "down"))
    scored = graph.op("Gather", state, graph.input("scored", np.int64, ["scored"]), axis=1)
    scored = normalise(scored, base.tensor("norm").astype(np.float32))
    # In int8: a few of the last state's channels are large, and int4 here changes a token in five.
    parts = np.array_split(base.output_layer(writable), _OUTPUT_PARTS)
    graph.output("logits", graph.op("Concat", *(graph.linear(scored, p) for p in parts), axis=2))
    graph.save(path)
