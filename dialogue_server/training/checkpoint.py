"""What a run needs to go on from where it was stopped."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch

from model_kit.errors import SetupError

log = logging.getLogger(__name__)


class Trained(Protocol):
    def trained_tensors(self) -> dict[str, torch.Tensor]: ...

    def load_trained_tensors(self, tensors: dict[str, torch.Tensor]) -> None: ...


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    settings: str
    network: Trained
    optimiser: torch.optim.Optimizer

    def save(self, steps_done: int) -> None:
        state = {
            "recipe": self.settings,
            "steps_done": steps_done,
            "tensors": self.network.trained_tensors(),
            "optimiser": self.optimiser.state_dict(),
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self.path)

    def resume(self) -> int:
        """Restore the network and the optimiser, and return the number of steps done."""
        if not self.path.exists():
            return 0
        state = torch.load(self.path, map_location="cpu")
        if state["recipe"] != self.settings:
            folder = self.path.parent
            raise SetupError(f"{folder} holds a run with other settings: choose another --out.")
        self.network.load_trained_tensors(state["tensors"])
        self.optimiser.load_state_dict(state["optimiser"])
        log.info("Resuming after step %d", state["steps_done"])
        return int(state["steps_done"])
