"""A plain Llama model over a static cache, written so that a CUDA graph can record it."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from dialogue_server.agent.llama_graph import cache_shape
from dialogue_server.agent.runtime import CAPACITY
from model_kit.cuda_graphs import attention_bias, select
from model_kit.tensors import Tensors

# The layers of each entry read the same input, so they run as one product.
_PARTS = (
    ["input_layernorm"],
    ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    ["self_attn.o_proj"],
    ["post_attention_layernorm"],
    ["mlp.gate_proj", "mlp.up_proj"],
    ["mlp.down_proj"],
)


class LlamaNetwork:
    """Slots count from 1: padding writes to slot 0."""

    def __init__(
        self, config: dict[str, Any], tensors: Tensors, slots: int, device: str, dtype: torch.dtype
    ) -> None:
        def joined(names: list[str], dtype: torch.dtype = dtype) -> Tensor:
            parts = [torch.from_numpy(tensors[f"{name}.weight"]) for name in names]
            return torch.cat([part.to(device).to(dtype) for part in parts])

        self._heads, self._epsilon = config["num_attention_heads"], config["rms_norm_eps"]
        _, self._key_heads, _, self._head_width = cache_shape(config)
        self._words = joined(["model.embed_tokens"])
        self._layers = [
            [joined([f"model.layers.{number}.{name}" for name in names]) for names in _PARTS]
            for number in range(config["num_hidden_layers"])
        ]
        # In float32, because bfloat16 would round the likeliest words into ties.
        output = "lm_head" if "lm_head.weight" in tensors else "model.embed_tokens"
        self._norm, self._output = (joined([n], torch.float32) for n in ("model.norm", output))
        exponents = torch.arange(0, self._head_width, 2) / self._head_width
        angles = torch.arange(CAPACITY)[:, None] * config["rope_theta"] ** -exponents
        self._cos = torch.stack([angles.cos(), angles.cos()], 1).to(device, dtype)
        self._sin = torch.stack([-angles.sin(), angles.sin()], 1).to(device, dtype)
        shape = (slots + 1, CAPACITY, 2 * self._key_heads, self._head_width)
        self._caches = [torch.zeros(shape, device=device, dtype=dtype) for _ in self._layers]

    def step(self, span: int, tokens: Tensor, cursors: Tensor) -> Tensor:
        """Each row's last state, then its logits. No row may reach past `span` tokens.

        A row of `cursors` is a slot, the first token's position, and how many tokens are real.
        """
        (rows, new), device = tokens.shape, tokens.device
        slots, starts, counts = cursors.unbind(1)
        offsets = torch.arange(new, device=device)
        real = offsets < counts[:, None]
        positions, written = (starts[:, None] + offsets) * real, slots[:, None] * real
        cos, sin = self._cos[positions][:, :, None], self._sin[positions][:, :, None]
        # Heads that share keys are stacked as further queries, which saves repeating the keys.
        group, turned = self._heads // self._key_heads, self._heads + self._key_heads
        visible = torch.arange(span, device=device) <= positions.repeat(1, group)[:, None, :, None]
        bias = attention_bias(visible, self._words.dtype)

        state = self._words[tokens.flatten()]
        for layer, cache in zip(self._layers, self._caches, strict=True):
            first_norm, attention_in, attention_out, second_norm, mlp_in, mlp_out = layer
            heads = functional.linear(self._normalise(state, first_norm), attention_in)
            heads = heads.view(rows, new, -1, self._head_width)
            halves = torch.unflatten(heads[:, :, :turned], 3, (2, -1))
            torch.addcmul(halves.flip(3) * sin, halves, cos, out=halves)
            cache[written, positions] = heads[:, :, self._heads :]
            keys, values = select(cache, slots, span).transpose(1, 2).chunk(2, 1)
            queries = heads[:, :, : self._heads].transpose(1, 2)
            queries = queries.reshape(rows, self._key_heads, group * new, -1)
            attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
            attended = torch.unflatten(attended, 2, (group, new)).permute(0, 3, 1, 2, 4)
            state.addmm_(attended.reshape(rows * new, -1), attention_out.T)
            gate, up = functional.linear(self._normalise(state, second_norm), mlp_in).chunk(2, 1)
            state.addmm_(functional.silu(gate) * up, mlp_out.T)
        last = torch.arange(rows, device=device) * new + (counts - 1).clamp(min=0)
        state = self._normalise(state[last].float(), self._norm)
        return torch.cat([state, functional.linear(state, self._output)], 1)

    def _normalise(self, state: Tensor, weight: Tensor) -> Tensor:
        return functional.rms_norm(state, list(weight.shape), weight, self._epsilon)
