"""Whisper over static caches, written so that CUDA graphs can record it."""

import torch
from torch import Tensor
from torch.nn import functional

from audio_affect.whisper.graphs import HEADS, LAYERS, VOICE_LAYERS, WIDTH
from audio_affect.whisper.model import FULL_WINDOW, token_limit
from model_kit.cuda_graphs import attention_bias, select
from model_kit.tensors import Tensors

_TEXT = token_limit(FULL_WINDOW)


class WhisperNetwork:
    """Slots count from 1: padding writes to slot 0."""

    def __init__(self, tensors: Tensors, slots: int, device: str, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._tensors = {
            name.removeprefix("model."): torch.from_numpy(tensor).to(device).to(dtype)
            for name, tensor in tensors.items()
        }
        # In float32, because bfloat16 would round the likeliest words into ties.
        self._output = torch.from_numpy(tensors["model.decoder.embed_tokens.weight"]).to(device)
        self._frames = torch.arange(FULL_WINDOW, device=device)
        self.silence = self._output.new_zeros(1, FULL_WINDOW, WIDTH)  # for the owner to fill
        self._audible = self._output.new_ones(slots + 1, FULL_WINDOW, dtype=torch.bool)
        self._audio, self._text = (
            self._output.new_zeros(LAYERS, slots + 1, length, 2 * WIDTH, dtype=dtype)
            for length in (FULL_WINDOW, _TEXT)
        )

    def encode(self, mel: Tensor, frames: Tensor) -> Tensor:
        """From [row, hop, band] to [row, the voice layers and then the memory, frame, width]."""
        state = mel.to(self._dtype)
        for layer, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            # As a product, since cuDNN would plan a convolution anew for every shape.
            windows = functional.pad(state, (0, 0, 1, 1)).unfold(1, 3, stride).flatten(2)
            state = functional.gelu(self._project(windows, layer))
        length, states = state.shape[1], []
        state = state + self._tensors["encoder.embed_positions.weight"][:length]
        bias = self._bias(self._frames[:length] < frames.clamp(min=1))
        for number in range(LAYERS):
            layer = f"encoder.layers.{number}"
            normal = self._normalise(state, f"{layer}.self_attn_layer_norm")
            pairs = self._keys_and_values(normal, f"{layer}.self_attn")
            state = state + self._attend(normal, pairs, bias, f"{layer}.self_attn")
            state = state + self._feed_forward(state, layer)
            states.append(state)
        memory = self._normalise(state, "encoder.layer_norm")
        return torch.stack([*(states[number - 1] for number in VOICE_LAYERS), memory], 1).float()

    def listen(self, memory: Tensor, audible: Tensor, cursors: Tensor) -> Tensor:
        """Fill slots with what their decoders hear. A row of `cursors` is a slot and its frames."""
        slots, frames = cursors.unbind(1)
        memory = functional.pad(memory, (0, 0, 0, FULL_WINDOW - memory.shape[1]))
        heard = self._frames < frames[:, None]
        memory = torch.where(heard[:, :, None], memory, self.silence).to(self._dtype)
        self._audible[slots] = audible | (slots == 0)[:, None]
        for number in range(LAYERS):
            layer = f"decoder.layers.{number}.encoder_attn"
            self._audio[number][slots] = self._keys_and_values(memory, layer)
        return cursors.float()

    def step(self, cursors: Tensor) -> Tensor:
        """Log probabilities. A row of `cursors` is a slot, a token and its position."""
        slots, tokens, positions = cursors.unbind(1)
        state = self._tensors["decoder.embed_tokens.weight"][tokens]
        state = (state + self._tensors["decoder.embed_positions.weight"][positions])[:, None]
        text_bias = self._bias(self._frames[:_TEXT] <= positions[:, None])
        audio_bias = self._bias(self._audible[slots])
        for number in range(LAYERS):
            layer, text = f"decoder.layers.{number}", self._text[number]
            normal = self._normalise(state, f"{layer}.self_attn_layer_norm")
            text[slots, positions] = self._keys_and_values(normal, f"{layer}.self_attn")[:, 0]
            pairs = select(text, slots, _TEXT)
            state = state + self._attend(normal, pairs, text_bias, f"{layer}.self_attn")
            normal = self._normalise(state, f"{layer}.encoder_attn_layer_norm")
            pairs = select(self._audio[number], slots, FULL_WINDOW)
            state = state + self._attend(normal, pairs, audio_bias, f"{layer}.encoder_attn")
            state = state + self._feed_forward(state, layer)
        state = self._normalise(state[:, 0], "decoder.layer_norm").float()
        return functional.linear(state, self._output).log_softmax(1)

    def _bias(self, visible: Tensor) -> Tensor:
        return attention_bias(visible, self._dtype)[:, None, None]

    def _project(self, value: Tensor, layer: str) -> Tensor:
        weight = self._tensors[f"{layer}.weight"].flatten(1)
        return functional.linear(value, weight, self._tensors.get(f"{layer}.bias"))

    def _normalise(self, value: Tensor, layer: str) -> Tensor:
        weight, bias = self._tensors[f"{layer}.weight"], self._tensors[f"{layer}.bias"]
        return functional.layer_norm(value, [WIDTH], weight, bias)

    def _keys_and_values(self, value: Tensor, layer: str) -> Tensor:
        return torch.cat([self._project(value, f"{layer}.{part}_proj") for part in "kv"], 2)

    def _attend(self, normal: Tensor, pairs: Tensor, bias: Tensor, layer: str) -> Tensor:
        queries = _split_heads(self._project(normal, f"{layer}.q_proj"))
        keys, values = _split_heads(pairs).chunk(2, 1)
        attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        return self._project(attended.transpose(1, 2).flatten(2), f"{layer}.out_proj")

    def _feed_forward(self, state: Tensor, layer: str) -> Tensor:
        wide = self._project(self._normalise(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self._project(functional.gelu(wide), f"{layer}.fc2")


def _split_heads(value: Tensor) -> Tensor:
    return torch.unflatten(value, 2, (-1, WIDTH // HEADS)).transpose(1, 2)
