"""Fine-tune the agent: `empathos train agent`. Run it again to resume."""

import logging
import time
from collections import Counter, defaultdict
from pathlib import Path

import torch
from transformers import AutoTokenizer

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.agent.network import AgentNetwork
from dialogue_server.agent.prompt import PromptFormat
from dialogue_server.agent.weights import AgentWeights
from dialogue_server.training.agent.curriculum import Step, plan_steps
from dialogue_server.training.agent.losses import summed_losses, term_counts
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.sequences import collate
from model_kit.errors import SetupError

log = logging.getLogger(__name__)

_STEPS_PER_CHECKPOINT = 10


class Trainer:
    def __init__(self, recipe: Recipe, out: Path, device: torch.device) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.out, self.device = recipe, out, device
        self.prompt = PromptFormat(
            AutoTokenizer.from_pretrained(recipe.base_model).backend_tokenizer
        )
        self.network = AgentNetwork(
            recipe.base_model, recipe.rank, recipe.frozen_layers, getattr(torch, recipe.precision)
        ).to(device)
        self._start_emotion_head_from_its_words()
        adapters = [p for p in self.network.model.parameters() if p.requires_grad]
        self.optimiser = torch.optim.AdamW(
            [{"params": adapters}, {"params": [*self.network.heads.parameters()]}],
            betas=(0.9, 0.98),
            weight_decay=0.0,
            fused=True,
        )
        self.steps_done = 0
        self._unpolished: dict[str, torch.Tensor] = {}
        self._checkpoint = out / "checkpoint.pt"
        if self._checkpoint.exists():
            self._resume()

    def run(self, data: Path) -> Path:
        """Train to the end, and return the weights file."""
        recent: dict[str, list[float]] = defaultdict(list)
        since = time.monotonic()
        steps = list(plan_steps(data, self.recipe, self.prompt))
        for step in steps[self.steps_done :]:
            for name, loss in self.take_step(step).items():
                recent[name].append(loss)
            if self.steps_done % _STEPS_PER_CHECKPOINT == 0:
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
        if step.polishing and not self._unpolished:
            self._unpolished = {k: v.clone() for k, v in self.network.trained_tensors().items()}
        rates = (self.recipe.adapter_rate, self.recipe.head_rate)
        for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * step.schedule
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
        tensors = self.network.trained_tensors()
        state = {
            "recipe": self.recipe.model_dump(),
            "steps_done": self.steps_done,
            "tensors": tensors,
            "unpolished": self._unpolished,
            "optimiser": self.optimiser.state_dict(),
        }
        self.out.mkdir(parents=True, exist_ok=True)
        partial = self._checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self._checkpoint)
        # The whole of the polish costs a tenth more perplexity; part of it costs little.
        arrays = {
            name: self._unpolished.get(name, tensor).lerp(tensor, self.recipe.polish).cpu().numpy()
            for name, tensor in tensors.items()
        }
        path = self.out / "agent.safetensors"
        AgentWeights(self.recipe.base_model, arrays).save(path)
        return path

    def _resume(self) -> None:
        state = torch.load(self._checkpoint, map_location=self.device)
        if state["recipe"] != self.recipe.model_dump():
            raise SetupError(f"{self.out} holds a run with other settings: choose another --out.")
        self.network.load_trained_tensors(state["tensors"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.steps_done, self._unpolished = state["steps_done"], state["unpolished"]
        log.info("Resuming after step %d", self.steps_done)

    @torch.no_grad()
    def _start_emotion_head_from_its_words(self) -> None:
        """The base model already has a view of which word follows "The user feels"."""
        words = self.network.lm_head.weight[[self.prompt.word(name)[0] for name in EMOTIONS]]
        self.network.get_parameter("heads.emotion.weight").copy_(words - words.mean(0))
