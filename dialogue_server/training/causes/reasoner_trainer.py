"""Fitting the reasoner over a frozen agent. Each variant gets the same lessons in one order."""

import logging
import random
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dialogue_server.causality import equations
from dialogue_server.causality.equations import VARIANTS, Paths
from dialogue_server.causality.scene import Scene
from dialogue_server.training.causes.lessons import Lesson
from dialogue_server.training.checkpoint import Checkpoint
from dialogue_server.training.learner import Learner
from model_kit.layers import Layers
from model_kit.tensors import Tensors

log = logging.getLogger(__name__)
_BATCH, _RATE, _DECAY, _DROPOUT = 16, 2e-3, 0.05, 0.5
_SCALAR_RATE = 2e-2  # they have much further to go


def log_likelihoods(net: Layers, lesson: Lesson, table: Tensor, paths: Paths) -> Tensor:
    """Of each of the reply's tokens: equations 20 and 22, without the rare tokens' columns."""
    view = lesson.views[paths.graph]
    scene = Scene(*map(torch.from_numpy, view.scene))
    thought = equations.think(net, scene, paths)
    decoder = equations.decoder_state(net, torch.from_numpy(lesson.states), thought)
    shifts, position = (
        equations.shifts(net, decoder, table, thought),
        torch.from_numpy(lesson.position),
    )
    total = (torch.from_numpy(lesson.common).float().exp() * (shifts.exp() - 1)).sum(1).log1p()
    own = shifts[torch.arange(len(position)), position] * (position >= 0)
    generic: Tensor = torch.from_numpy(lesson.truth) + own - total
    if not paths.explicit:
        return generic
    fluency, said, credit = map(torch.from_numpy, (view.fluency, view.said, view.credit))
    logits = equations.concept_logits(net, scene, thought, decoder, fluency, said)
    gate = equations.gate_and_weights(net, decoder, logits)[0][:, 0].clamp(1e-30, 1 - 1e-6)
    concept = (logits.log_softmax(1) + credit).logsumexp(1)
    return torch.logaddexp(generic + (-gate).log1p(), concept + gate.log())


def fit_reasoner(
    lessons: list[Lesson],
    vectors: np.ndarray,
    topics: Tensors,
    variant: str,
    epochs: int,
    out: Path,
    settings: str,
) -> Tensors:
    """`vectors` are the common tokens', and `topics` stay as they are. A CPU is quickest."""
    torch.manual_seed(0)
    net, words, rng = Learner("cpu", _DROPOUT), torch.from_numpy(vectors), random.Random(0)
    if VARIANTS[variant].implicit:
        net.tensors |= {name: torch.tensor(tensor) for name, tensor in topics.items()}
    order = [lesson for _ in range(epochs) for lesson in rng.sample(lessons, len(lessons))]
    batches = [order[first : first + _BATCH] for first in range(0, len(order), _BATCH)]

    def gains(batch: list[Lesson]) -> Tensor:
        table = equations.word_table(net, words)
        return torch.cat(
            [
                log_likelihoods(net, x, table, VARIANTS[variant]) - torch.tensor(x.truth)
                for x in batch
            ]
        )

    gains(batches[0])  # which makes the weights
    learned = [weight for weight in net.tensors.values() if weight.requires_grad]
    groups = [
        {"params": [weight for weight in learned if weight.numel() > 1], "weight_decay": _DECAY},
        {"params": [weight for weight in learned if weight.numel() == 1], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    checkpoint = Checkpoint(out / f"{variant}.checkpoint", settings, net, optimiser)
    gained = []
    for step in range(checkpoint.resume(), len(batches)):
        torch.manual_seed(step)
        for group, rate in zip(optimiser.param_groups, (_RATE, _SCALAR_RATE), strict=True):
            group["lr"] = rate * min((step + 1) / 10, 1 - step / len(batches))
        gain = gains(batches[step]).mean()
        torch.autograd.backward(-gain)
        torch.nn.utils.clip_grad_norm_(learned, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        gained.append(gain.item())
        if (step + 1) % 100 == 0 or step + 1 == len(batches):
            checkpoint.save(step + 1)
            done = variant, step + 1, len(batches), np.mean(gained)
            log.info("%s: step %d of %d, %.4f nats a token better than the agent", *done)
            gained.clear()
    return {name: tensor.numpy() for name, tensor in net.trained_tensors().items()}
