"""The agent through transformers, in float32: the reference, and any family of base model."""

import torch
from transformers import DynamicCache, PreTrainedModel

from dialogue_server.agent.network import load_causal_model, projection
from dialogue_server.agent.runtime import Output
from model_kit.adapters import AdapterWeights
from model_kit.tensors import Tokens


class TorchRuntime:
    def __init__(self, weights: AdapterWeights, device: str) -> None:
        self.device = device
        model = load_causal_model(weights.base_model, torch.float32).requires_grad_(False)
        for name, layer in model.base_model.named_modules(prefix="model"):
            if (weight := projection(layer)) is not None:
                weight.copy_(torch.from_numpy(weights.merged(name, weight.numpy())))
        self._model = model.to(device)

    def new_cache(self) -> "_TorchCache":
        return _TorchCache(self._model)


class _TorchCache:
    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._cache = DynamicCache()

    @torch.no_grad()
    def feed(self, tokens: Tokens, start: int, scored: int) -> Output:
        if surplus := self._cache.get_seq_length() - start:
            self._cache.crop(-surplus)
        inputs = torch.tensor([tokens], device=self._model.device)
        output = self._model.base_model(inputs, cache=self._cache, use_cache=True)
        states = output.last_hidden_state[0]
        logits = self._model.get_output_embeddings()(states[len(tokens) - scored :])
        return Output(states[-max(scored, 1) :].cpu().numpy(), logits.cpu().numpy())
