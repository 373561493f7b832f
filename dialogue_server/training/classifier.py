"""Fine-tuning a sentence encoder to sort texts: the second opinion, the detector, the screen."""

import hashlib
import logging
import random
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from dialogue_server.agent.network import AdaptedNetwork
from dialogue_server.encoders.classifier import sentence_tokenizer
from dialogue_server.training.checkpoint import Checkpoint
from dialogue_server.training.precision import quick_dtype
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError
from model_kit.tensors import Tokens

log = logging.getLogger(__name__)

Example = tuple[str, str]  # (text, label)
_BATCH = 32
_HEAD_RATE, _WARM_UP_STEPS = 6e-4, 63
_LABEL_SMOOTHING = 0.03
_STEPS_PER_CHECKPOINT = 50


@dataclass(frozen=True)
class Task:
    base_model: str
    frozen_layers: int
    adapter_rate: float  # too high, and the encoder gives every text the same answer
    labels: tuple[str, ...]
    epochs: list[list[Example]]
    rank: int = 16


class _Network(AdaptedNetwork):
    def __init__(self, task: Task, device: str) -> None:
        model = AutoModel.from_pretrained(task.base_model, add_pooling_layer=False)
        super().__init__(model.to(quick_dtype(device)), task.rank, task.frozen_layers)
        self.head = nn.Linear(model.config.hidden_size, len(task.labels))
        nn.init.zeros_(self.head.weight)

    def mean_states(self, texts: list[Tokens]) -> Tensor:
        rows = [torch.tensor(tokens, device=self.model.device) for tokens in texts]
        tokens = nn.utils.rnn.pad_sequence(rows, batch_first=True)
        present = tokens != 0
        states: Tensor = self.model(tokens, attention_mask=present).last_hidden_state.float()
        return (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)


def fit_classifier(
    task: Task, checkpoint_path: Path, device: str, start: AdapterWeights | None = None
) -> AdapterWeights:
    """`start` is an earlier result, to be trained further."""
    torch.manual_seed(0)
    network, tokenize = _Network(task, device).to(device), sentence_tokenizer(task.base_model)
    known = {name: torch.tensor(t) for name, t in start.tensors.items()} if start else {}
    if known:
        head = {"head.weight": known["heads.label.weight"], "head.bias": known["heads.label.bias"]}
        network.load_trained_tensors(known | head)
    rng = random.Random(0)
    epochs = [
        [(tokenize(text), task.labels.index(label)) for text, label in examples]
        for examples in task.epochs
    ]
    batches = [batch for examples in epochs for batch in _batches(examples, rng)]
    # These encoders put all texts close together. Standardised, the head can learn at once.
    with torch.no_grad():
        sample = torch.cat([network.mean_states([t for t, _ in batch]) for batch in batches[:12]])
        centre, spread = sample.mean(0), sample.std(0).mean()
        if known:  # the same head, for standardised states
            network.head.bias.add_(network.head.weight @ centre)
            network.head.weight.mul_(spread)
    adapters = [p for p in network.model.parameters() if p.requires_grad]
    optimiser = torch.optim.AdamW(
        [
            {"params": adapters, "rate": task.adapter_rate},
            {"params": [*network.head.parameters()], "rate": _HEAD_RATE},
        ],
        fused=True,
    )
    settings = hashlib.sha256(repr(task).encode()).hexdigest()
    checkpoint = Checkpoint(checkpoint_path, settings, network, optimiser)
    losses = []
    network.train()  # with the encoder's own dropout
    for step in range(checkpoint.resume(), len(batches)):
        torch.manual_seed(step)
        done = (step + 0.5) / len(batches)
        for group in optimiser.param_groups:
            group["lr"] = group["rate"] * min((step + 0.5) / _WARM_UP_STEPS, (1 - done) / 0.8, 1)
        states = network.mean_states([tokens for tokens, _ in batches[step]])
        labels = torch.tensor([label for _, label in batches[step]], device=device)
        logits = network.head((states - centre) / spread)
        loss = functional.cross_entropy(logits, labels, label_smoothing=_LABEL_SMOOTHING)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == len(batches):
            checkpoint.save(step + 1)
            log.info("Step %d of %d  loss %.3f", step + 1, len(batches), sum(losses) / len(losses))
            losses.clear()
    network.eval()
    with torch.no_grad():
        if network.mean_states([t for t, _ in batches[0]]).std(0).mean() < 0.1 * spread:
            raise SetupError(f"Training collapsed: delete {checkpoint_path}, and lower its rate.")
    tensors = network.trained_tensors()
    tensors["heads.label.weight"] = weight = tensors.pop("head.weight") / spread
    tensors["heads.label.bias"] = tensors.pop("head.bias") - weight @ centre
    return AdapterWeights(task.base_model, {name: t.cpu().numpy() for name, t in tensors.items()})


def _batches(
    examples: list[tuple[Tokens, int]], rng: random.Random
) -> list[list[tuple[Tokens, int]]]:
    """Shuffled batches of like length, so that little is spent on padding."""
    ordered = sorted(examples, key=lambda example: len(example[0]) + rng.random())
    batches = [ordered[first : first + _BATCH] for first in range(0, len(ordered), _BATCH)]
    return rng.sample(batches, len(batches))
