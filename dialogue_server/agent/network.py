"""The agent in torch: a frozen causal model, low-rank adapters, and three heads."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.agent.weights import ADAPTER_SCALE


class AdaptedLinear(nn.Module):
    """LoRA with float32 parameters over a base of any precision."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        bound = base.in_features**-0.5
        self.down = nn.Parameter(torch.empty(rank, base.in_features).uniform_(-bound, bound))
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        down, up = self.down.to(rows.dtype), self.up.to(rows.dtype)
        outputs: Tensor = self.base(rows).addmm_(rows @ down.T, up.T, alpha=ADAPTER_SCALE)
        return outputs.view(*inputs.shape[:-1], -1)


class AgentNetwork(nn.Module):
    def __init__(self, base_model: str, rank: int, frozen_layers: int, dtype: torch.dtype) -> None:
        super().__init__()
        causal: Any = AutoModelForCausalLM.from_pretrained(
            base_model, dtype=dtype, attn_implementation="eager"
        ).requires_grad_(False)
        self.model = causal.base_model
        self.lm_head = causal.get_output_embeddings()
        for parent in list(self.model.layers[frozen_layers:].modules()):
            for name, child in list(parent.named_children()):
                if isinstance(child, nn.Linear):
                    setattr(parent, name, AdaptedLinear(child, rank))
        width = causal.config.hidden_size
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

    def trained_tensors(self) -> dict[str, Tensor]:
        return {name: p.detach() for name, p in self.named_parameters() if p.requires_grad}

    def load_trained_tensors(self, tensors: dict[str, Tensor]) -> None:
        for name, parameter in self.trained_tensors().items():
            parameter.copy_(tensors[name])
