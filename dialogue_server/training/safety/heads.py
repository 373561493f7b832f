"""Small heads on the frozen encoder's vectors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from model_kit.tensors import Tensors

_BATCH, _RATE, _DECAY, _DROPOUT = 128, 1.5e-3, 0.05, 0.3
_LABEL_SMOOTHING = 0.02


def fit_head(
    name: str, vectors: np.ndarray, labels: Sequence[int], width: int, epochs: int, seed: int = 0
) -> Tensors:
    """One hidden layer of `width`, as `dialogue_server.safety.second_look.head_logits` runs it."""
    torch.manual_seed(seed)
    inputs, targets = torch.tensor(vectors), torch.tensor(labels)
    centre, spread = inputs.mean(0), inputs.std(0).clamp(min=0.01)  # a few never vary
    inputs.sub_(centre).div_(spread)
    hidden, output = nn.Linear(len(centre), width), nn.Linear(width, max(labels) + 1)
    network = nn.Sequential(hidden, nn.ReLU(), nn.Dropout(_DROPOUT), output)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY, fused=True)
    batches = [b for _ in range(epochs) for b in torch.split(torch.randperm(len(inputs)), _BATCH)]
    # Drawn once: on a CPU, fresh dropout of so wide an input would take most of the time.
    masks = functional.dropout(torch.ones(16 * _BATCH, len(centre)), _DROPOUT)
    for step, batch in enumerate(batches):
        done = (step + 0.5) / len(batches)
        optimiser.param_groups[0]["lr"] = _RATE * min(10 * done, 1 - done)
        logits = network(inputs[batch] * masks[torch.randint(len(masks), (len(batch),))])
        loss = functional.cross_entropy(logits, targets[batch], label_smoothing=_LABEL_SMOOTHING)
        torch.autograd.backward(loss)
        optimiser.step()
        optimiser.zero_grad()
    weight = hidden.weight / spread
    tensors = {
        f"heads.{name}.hidden.weight": weight,
        f"heads.{name}.hidden.bias": hidden.bias - weight @ centre,
        f"heads.{name}.weight": output.weight,
        f"heads.{name}.bias": output.bias,
    }
    return {key: tensor.detach().numpy() for key, tensor in tensors.items()}


def ensemble(name: str, heads: Sequence[Tensors]) -> Tensors:
    """One wider head, whose logits are the mean of theirs."""

    def each(part: str) -> list[np.ndarray]:
        return [head[f"heads.{name}.{part}"] for head in heads]

    return {
        f"heads.{name}.hidden.weight": np.concatenate(each("hidden.weight")),
        f"heads.{name}.hidden.bias": np.concatenate(each("hidden.bias")),
        f"heads.{name}.weight": np.concatenate(each("weight"), axis=1) / len(heads),
        f"heads.{name}.bias": np.mean(each("bias"), axis=0),
    }
