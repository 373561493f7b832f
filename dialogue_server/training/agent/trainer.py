"""Fine-tune the agent: `empathos train agent`. Run it again to resume."""

import logging
import time
from collections import Counter, defaultdict
from pathlib import Path

import torch
from tokenizers import Tokenizer

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.agent.network import AgentNetwork
from dialogue_server.agent.prompt import PromptFormat
from dialogue_server.training.agent.curriculum import Step, plan_steps
from dialogue_server.training.agent.int8 import compile_in_int8
from dialogue_server.training.agent.losses import summed_losses, term_counts
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.sequences import collate
from dialogue_server.training.checkpoint import Checkpoint
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError
from model_kit.hub import model_file

log = logging.getLogger(__name__)

_SECONDS_PER_CHECKPOINT = 30


class Trainer:
    def __init__(self, recipe: Recipe, out: Path, device: torch.device) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.out, self.device = recipe, out, device
        dtype = torch.float32 if recipe.precision == "float32" else torch.bfloat16
        self.network = AgentNetwork(recipe.base_model, recipe.rank, recipe.frozen_layers, dtype)
        if recipe.precision == "int8":
            if device.type != "cpu":
                raise SetupError("--precision int8 is for a CPU: on a GPU, use bfloat16.")
            compile_in_int8(self.network)
        self.network.to(device)
        self.network.set_dropout(recipe.dropout)
        self.prompt = PromptFormat(
            Tokenizer.from_file(str(model_file(recipe.base_model, "tokenizer.json")))
        )
        if recipe.start_from:
            self._start_from(recipe.start_from)
        else:
            self._start_emotion_head_from_its_words()
        self._at_start = {name: t.clone() for name, t in self.network.trained_tensors().items()}
        adapters = [p for p in self.network.model.parameters() if p.requires_grad]
        self.optimiser = torch.optim.AdamW(
            [{"params": adapters, "rate": recipe.adapter_rate}]
            + [
                {"params": [*head.parameters()], "rate": getattr(recipe, f"{name}_rate")}
                for name, head in self.network.heads.items()
            ],
            betas=(0.9, 0.98),
            weight_decay=0.0,
            fused=True,
        )
        self._checkpoint = Checkpoint(
            out / "checkpoint.pt", recipe.model_dump_json(), self.network, self.optimiser
        )
        self.steps_done = self._checkpoint.resume()

    def run(self, data: Path) -> Path:
        """Train to the end, and return the weights file."""
        return self.follow(list(plan_steps(data, self.recipe, self.prompt)))

    def follow(self, steps: list[Step]) -> Path:
        recent: dict[str, list[float]] = defaultdict(list)
        since = time.monotonic()
        for step in steps[self.steps_done :]:
            for name, loss in self.take_step(step).items():
                recent[name].append(loss)
            if time.monotonic() > since + _SECONDS_PER_CHECKPOINT:
                self.save()
                losses = "  ".join(f"{name} {sum(v) / len(v):.3f}" for name, v in recent.items())
                seconds = time.monotonic() - since
                log.info(
                    "Step %d of %d  %s  (%.0f s)", self.steps_done, len(steps), losses, seconds
                )
                recent.clear()
                since = time.monotonic()
        return self.save()

    def take_step(self, step: Step) -> dict[str, float]:
        torch.manual_seed(self.recipe.seed + self.steps_done)  # the same dropout after a resume
        for group in self.optimiser.param_groups:
            group["lr"] = group["rate"] * step.schedule
        batches = [collate(trees, self.device) for trees in step.batches]
        counts = sum((Counter(term_counts(batch)) for batch in batches), Counter[str]())
        means = dict.fromkeys(counts, 0.0)
        for batch in batches:
            sums = summed_losses(self.network, batch)
            total = torch.zeros((), device=self.device)
            for name, count in counts.items():
                total += getattr(self.recipe, f"{name}_weight") * sums[name] / count
                means[name] += sums[name].item() / count
            torch.autograd.backward(total)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.steps_done += 1
        return means

    def save(self) -> Path:
        self._checkpoint.save(self.steps_done)
        # Part of the way back, a narrow run keeps most of its lesson and forgets less.
        arrays = {
            name: tensor.lerp(self._at_start[name], self.recipe.retained).cpu().numpy()
            for name, tensor in self.network.trained_tensors().items()
        }
        path = self.out / "agent.safetensors"
        AdapterWeights(self.recipe.base_model, arrays).save(path)
        return path

    def _start_from(self, path: Path) -> None:
        weights = AdapterWeights.load(path)
        tensors = {name: torch.from_numpy(array) for name, array in weights.tensors.items()}
        if weights.base_model != self.recipe.base_model or any(
            name not in tensors or tensors[name].shape != own.shape
            for name, own in self.network.trained_tensors().items()
        ):
            raise SetupError(f"{path} has another --base-model, --rank or --frozen-layers.")
        self.network.load_trained_tensors(tensors)

    @torch.no_grad()
    def _start_emotion_head_from_its_words(self) -> None:
        """The base model already has a view of which word follows "The user feels"."""
        words = self.network.lm_head.weight[[self.prompt.word(name)[0] for name in EMOTIONS]]
        self.network.get_parameter("heads.emotion.weight").copy_(words - words.mean(0))
