"""What the models' processes in the CUDA benchmark share: checks, timings and reporting."""

import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Barrier
from typing import Any, TypeVar

import numpy as np
import torch
import transformers

from benchmarks.cuda import parser
from model_kit.cuda_graphs import serving_dtype

Result = TypeVar("Result")
Turn = Callable[[], dict[str, list[float]]]  # does one robot's work, and gives its parts' seconds

_FLOAT32_TOLERANCE = 0.001
_PUBLISHED_TOLERANCE = 0.1  # trained weights have outliers, on which bfloat16 costs up to 0.05


class Bench:
    def __init__(self, random_tolerance: float) -> None:
        options = parser()
        options.add_argument("model")
        self.options, self._failed = options.parse_args(), False
        self.device: str = self.options.device
        self.robots: list[int] = self.options.robots
        self._tolerance = random_tolerance if self.options.random_weights else _PUBLISHED_TOLERANCE

    def run(self, measure: Callable[["Bench", Path], None]) -> None:
        if not sys.stdin.readline():  # the launcher died before our turn
            sys.exit(1)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.manual_seed(0)
        torch.set_grad_enabled(False)
        torch.backends.cudnn.enabled = False  # its convolutions round float32 to TF32
        hardware = torch.cuda.get_device_name() if self.device == "cuda" else "CPU"
        weights = "random" if self.options.random_weights else "published"
        print(
            f"{self.options.model}, {weights} weights, {serving_dtype(self.device)}, {hardware}, "
            f"torch {torch.__version__}, transformers {transformers.__version__}"
        )
        with TemporaryDirectory() as folder:
            measure(self, Path(folder))
        sys.exit(int(self._failed))

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._failed = True
            print(f"  FAILED: {name}\n{traceback.format_exc(limit=-6)}")

    def start(self, load: Callable[[], Result]) -> Result:
        free, began = self._free_memory(), time.perf_counter()
        loaded = load()
        seconds = time.perf_counter() - began
        print(f"  start-up {seconds:.1f} s, GPU memory {(free - self._free_memory()) / 1e9:.1f} GB")
        return loaded

    def compare(self, name: str, ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> None:
        """Row by row, relative to the row's spread: a constant added to logits changes nothing."""
        pairs = zip(ours, theirs, strict=True)
        errors = np.concatenate([((a - b).std(-1) / b.std(-1)).ravel() for a, b in pairs])
        rough = serving_dtype(self.device) == torch.bfloat16
        tolerance = self._tolerance if rough else _FLOAT32_TOLERANCE
        passed = bool(errors.max() <= tolerance)  # false for NaN too
        self._failed |= not passed
        print(
            f"  {'ok' if passed else 'FAILED'}: {name}: relative error median "
            f"{np.median(errors):.4f}, worst {errors.max():.4f} (at most {tolerance})"
        )

    def time(self, name: str, robots: int, new_turn: Callable[[int], Turn]) -> None:
        """Every robot asks at the same instant, which is the worst case."""
        with self.part(f"timing {name}, {robots} at once"), ThreadPoolExecutor(robots) as pool:
            turns, barrier = list(pool.map(new_turn, range(robots))), Barrier(robots)

            def on_cue(turn: Turn) -> dict[str, list[float]]:
                barrier.wait()
                return turn()

            list(pool.map(on_cue, turns))  # to warm up
            results = list[dict[str, list[float]]]()
            deadline = time.perf_counter() + self.options.seconds
            while not results or time.perf_counter() < deadline:
                results.extend(pool.map(on_cue, turns))
            figures = []
            for part in results[0]:
                milliseconds = 1000 * np.concatenate([result[part] for result in results])
                median, p95 = np.percentile(milliseconds, [50, 95])
                figures.append(f"{part} {median:.1f} ms (p95 {p95:.1f})")
            print(f"  {name}, {robots} at once: {', '.join(figures)}; n={len(results)}")

    def _free_memory(self) -> int:
        if self.device != "cuda":
            return 0
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info()[0]


def concurrently(work: Callable[[int], Result], robots: int) -> list[Result]:
    with ThreadPoolExecutor(robots) as pool:
        return list(pool.map(work, range(robots)))


def save_random(kind: Any, config: Any, device: str, folder: Path) -> None:
    with torch.device(device):
        model = kind(config)
    for parameter in model.parameters():
        if parameter.ndim == 1:  # biases start at 0 and gains at 1, where a missed one would hide
            parameter.add_(0.05 * torch.randn_like(parameter))
    model.to(torch.bfloat16).save_pretrained(folder)
