"""Running a torch function on batches padded to a few shapes: as CUDA graphs, or on a CPU as is.

A small model's kernels take less time to run than Python takes to launch them. A graph launches
them all at once, but only for the shapes and buffers that it was recorded with.
"""

import gc
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

Row = tuple[np.ndarray, ...]  # one request's inputs; its size is the length of the first
_Run = Callable[[list[np.ndarray], int], np.ndarray]


def serving_dtype(device: str) -> torch.dtype:
    native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


def attention_bias(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -torch.inf)


class Recorder:
    """One model's graphs. They share memory, so only one thread may run them."""

    def __init__(self, device: str) -> None:
        self._device = device
        if device == "cuda":
            gc.collect()  # freeing an old model's graphs in mid-recording would spoil it
            # cuBLAS has a workspace for each stream, which models running at once must not share.
            self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
            self._pool = torch.cuda.graph_pool_handle()
            self._pinned = torch.empty(0)

    def record(self, function: Callable[..., Tensor], blanks: list[np.ndarray]) -> _Run:
        if self._device != "cuda":
            return lambda arrays, count: function(*map(torch.from_numpy, arrays))[:count].numpy()
        inputs = [torch.from_numpy(blank).cuda() for blank in blanks]
        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        # Not cuDNN's attention, which compiles a plan for every shape.
        with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            with torch.cuda.stream(self._stream):
                for _ in range(2):  # libraries set themselves up on first use
                    function(*inputs)
            with torch.cuda.graph(
                graph, pool=self._pool, stream=self._stream, capture_error_mode="thread_local"
            ):
                output = function(*inputs)
        if output.numel() > len(self._pinned):
            self._pinned = torch.empty(output.numel(), dtype=torch.float32, pin_memory=True)

        def replay(arrays: list[np.ndarray], count: int) -> np.ndarray:
            with torch.cuda.stream(self._stream):
                for buffer, array in zip(inputs, arrays, strict=True):
                    buffer.copy_(torch.from_numpy(array))
                graph.replay()
                wanted = output[:count]
                landed = self._pinned[: wanted.numel()].view(wanted.shape).copy_(wanted)
            return landed.numpy().copy()

        replay([np.zeros_like(blank) for blank in blanks], 1)  # the first launch uploads it
        return replay


class Program:
    """`function` takes each of a row's inputs, stacked, and gives one float32 tensor.

    Padding is zeros, and `blank(size)` is a row of nothing else, which must do no harm.
    """

    def __init__(
        self,
        recorder: Recorder,
        function: Callable[..., Tensor],
        blank: Callable[[int], Row],
        counts: Sequence[int],
        sizes: Sequence[int],
    ) -> None:
        self._blank, self._counts, self._sizes = blank, counts, sizes
        self._function = function  # a graph does not keep alive the weights that it reads
        # Largest first, so that the rest fit in its memory.
        self._runs = {
            (count, size): recorder.record(function, self._padded([], count, size))
            for count in reversed(counts)
            for size in reversed(sizes)
        }

    def __call__(self, rows: list[Row]) -> list[np.ndarray]:
        outputs: list[np.ndarray] = []
        while part := rows[len(outputs) : len(outputs) + self._counts[-1]]:
            count = bucket(len(part), self._counts)
            size = bucket(max(len(row[0]) for row in part), self._sizes)
            outputs.extend(self._runs[count, size](self._padded(part, count, size), len(part)))
        return outputs

    def _padded(self, rows: list[Row], count: int, size: int) -> list[np.ndarray]:
        arrays = [np.zeros((count, *blank.shape), blank.dtype) for blank in self._blank(size)]
        for index, row in enumerate(rows):
            for array, values in zip(arrays, row, strict=True):
                array[index, : len(values)] = values
        return arrays


def bucket(size: int, sizes: Sequence[int]) -> int:
    return min(candidate for candidate in sizes if candidate >= size)


def select(cache: Tensor, slots: Tensor, length: int) -> Tensor:
    """`cache[slots, :length]`, moved eight bytes at a time: indexing pays by the element."""
    return cache.view(torch.int64)[:, :length][slots].view(cache.dtype)
