"""Check the CUDA serving path against transformers, and time it. Exits with 1 if anything fails.

Each model has a process of its own, because one CUDA error spoils every later call in a process.
This file must not import torch: as a script, it hides the `cuda` package that torch looks for.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

_MODELS = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "benchmarks.cuda_agent",
    "openai/whisper-base.en": "benchmarks.cuda_whisper",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "benchmarks.cuda_agent",
}
_HUNG_SECONDS = 120


def parser() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=__doc__)
    add = options.add_argument
    add("--random-weights", action="store_true", help="the same shapes, with no download")
    add("--tiny", action="store_true", help="shrink the random models, to try this on a CPU")
    add("--device", choices=["cuda", "cpu"], default="cuda")
    add("--robots", type=int, nargs="+", default=[1, 8, 64], help="how many ask at once")
    add("--seconds", type=float, default=1.0, help="how long each timing lasts")
    return options


def passes(process: subprocess.Popen[bytes]) -> bool:
    try:
        process.communicate(b"go\n", _HUNG_SECONDS)
    except subprocess.TimeoutExpired:
        print(f"  FAILED: still running after {_HUNG_SECONDS} s", flush=True)
        process.kill()
    return process.wait() == 0


def main() -> int:
    parser().parse_args()
    began = time.perf_counter()
    # They import their libraries side by side, then wait their turn for the GPU.
    processes = {
        model: subprocess.Popen(
            [sys.executable, "-u", "-m", module, model, *sys.argv[1:]],
            stdin=subprocess.PIPE,
            cwd=Path(__file__).resolve().parents[1],
        )
        for model, module in _MODELS.items()
    }
    failed = [model for model, process in processes.items() if not passes(process)]
    verdict = f"FAILED: {', '.join(failed)}" if failed else "All passed"
    print(f"{verdict} ({time.perf_counter() - began:.0f} s)")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
