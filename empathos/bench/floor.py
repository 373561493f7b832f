"""The least time that a first clause could take, if each token streams the weights once."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import tensor_dtype_to_np_dtype
from tokenizers import Tokenizer

from dialogue_server.agent.agent import SHIPPED_AGENT
from dialogue_server.models import with_writer_chosen
from dialogue_server.settings import Settings
from dialogue_server.writers.default.model import writer_weights
from empathos.bench.figures import Figures
from empathos.bench.peers.launch import threads_of
from model_kit.adapters import AdapterWeights
from model_kit.hub import model_file

_PROBE_BYTES = 1 << 30  # far beyond any processor's cache
_TRIES = 7


def bytes_a_second(threads: int) -> float:
    parts = np.array_split(np.ones(_PROBE_BYTES // 4, np.int32), threads)
    best = math.inf
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(_TRIES):
            began = time.perf_counter()
            list(pool.map(np.max, parts))
            best = min(best, time.perf_counter() - began)
    return _PROBE_BYTES / best


def streamed_bytes(path: Path) -> int:
    """What the graph's products read. Of a table that is looked up, a token reads one row."""
    graph = onnx.load(path, load_external_data=False).graph
    read = {name for node in graph.node if "MatMul" in node.op_type for name in node.input}
    tensors = (tensor for tensor in graph.initializer if tensor.name in read)
    return sum(math.prod(t.dims) * tensor_dtype_to_np_dtype(t.data_type).itemsize for t in tensors)


def floor(settings: Settings, first_clauses: list[str]) -> Figures | None:
    """None if the writer runs from no converted graph, or said nothing."""
    if (writer := with_writer_chosen(settings).writer) == "small":
        part, weights = "agent", AdapterWeights.load(settings.agent_weights or SHIPPED_AGENT)
    elif writer == "default":
        part, weights = "writer", writer_weights(settings.writer_weights)
    else:
        return None
    graphs = sorted(settings.cache.glob(f"{part}-*.onnx"), key=lambda path: path.stat().st_mtime)
    if not (graphs and first_clauses):
        return None
    tokenizer = Tokenizer.from_file(str(model_file(weights.base_model, "tokenizer.json")))
    tokens = float(np.median([len(tokenizer.encode(f" {text}").ids) for text in first_clauses]))
    size, speed = streamed_bytes(graphs[-1]), bytes_a_second(threads_of(settings))
    return {
        "ms": 1000 * tokens * size / speed,
        "tokens": tokens,
        "weights_mb": size / 1e6,
        "gb_a_second": speed / 1e9,
        "graph": graphs[-1].name,
    }
