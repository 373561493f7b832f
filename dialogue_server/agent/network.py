"""The agent in torch: a frozen causal model, low-rank adapters, and three heads."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

from dialogue_server.affect.circumplex import EMOTIONS
from model_kit.adapters import ADAPTER_SCALE
from model_kit.errors import SetupError


def projection(layer: nn.Module) -> Tensor | None:
    """A linear layer's weight, as [outputs, inputs]. GPT-2's own kind stores it transposed."""
    if isinstance(layer, Conv1D):
        transposed: Tensor = layer.weight
        return transposed.T
    return layer.weight if isinstance(layer, nn.Linear) else None


def layers_of(model: nn.Module) -> nn.ModuleList:
    """Each family has its own name for its stack of layers."""
    return max((m for m in model.modules() if isinstance(m, nn.ModuleList)), key=len)


class AdaptedLinear(nn.Module):
    """LoRA with float32 parameters over a base of any precision."""

    def __init__(self, base: nn.Module, outputs: int, inputs: int, rank: int) -> None:
        super().__init__()
        self.base, self.dropout = base, nn.Dropout(0.0)
        bound = inputs**-0.5
        self.down = nn.Parameter(torch.empty(rank, inputs).uniform_(-bound, bound))
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        down, up = self.down.to(rows.dtype), self.up.to(rows.dtype)
        narrow = self.dropout(rows) @ down.T
        outputs: Tensor = self.base(rows).addmm_(narrow, up.T, alpha=ADAPTER_SCALE)
        return outputs.view(*inputs.shape[:-1], -1)


class AdaptedNetwork(nn.Module):
    """A frozen transformer whose upper layers have adapters."""

    def __init__(self, model: Any, rank: int, frozen_layers: int) -> None:
        super().__init__()
        self.model = model.requires_grad_(False)
        layers = layers_of(model)
        if frozen_layers >= len(layers):
            raise SetupError(f"The model has {len(layers)} layers: set --frozen-layers lower.")
        for parent in list(layers[frozen_layers:].modules()):
            for name, child in list(parent.named_children()):
                if (weight := projection(child)) is not None:
                    outputs, inputs = weight.shape
                    setattr(parent, name, AdaptedLinear(child, outputs, inputs, rank))

    def set_dropout(self, rate: float) -> None:
        for layer in self.modules():
            if isinstance(layer, AdaptedLinear):
                layer.dropout.p = rate

    def trained_tensors(self) -> dict[str, Tensor]:
        return {name: p.detach() for name, p in self.named_parameters() if p.requires_grad}

    def load_trained_tensors(self, tensors: dict[str, Tensor]) -> None:
        for name, parameter in self.trained_tensors().items():
            parameter.copy_(tensors[name])


def load_causal_model(name: str, dtype: torch.dtype, **options: str) -> Any:
    try:
        return AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **options)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise SetupError(f"Cannot load {name} as a causal language model: {cause}") from error


class _TokenLoss(nn.Module):
    """A module, so that it can be compiled with the layers."""

    def forward(self, logits: Tensor, tokens: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits.float(), tokens, reduction="sum")


class AgentNetwork(AdaptedNetwork):
    def __init__(self, base_model: str, rank: int, frozen_layers: int, dtype: torch.dtype) -> None:
        causal = load_causal_model(base_model, dtype, attn_implementation="eager")
        super().__init__(causal.base_model, rank, frozen_layers)
        self.lm_head = causal.get_output_embeddings().requires_grad_(False)
        width = self.lm_head.in_features
        self.heads = nn.ModuleDict(
            {
                "emotion": nn.Linear(width, len(EMOTIONS)),
                # Valence and arousal under the serving table, then under the paper's.
                "circumplex": nn.Linear(width, 4),
                "next_sentence": nn.Linear(width, 1),
            }
        )
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)
        self.token_loss = _TokenLoss()
