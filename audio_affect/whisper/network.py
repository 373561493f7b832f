"""Whisper over static caches, written so that CUDA graphs can record it."""

import torch
from torch import Tensor
from torch.nn import functional

from audio_affect.whisper.graphs import HEAD_WIDTH, LOWER_LAYERS, VOICE_LAYERS, Shape
from audio_affect.whisper.model import FULL_WINDOW, LONGEST_OPENING, token_limit
from model_kit.adapters import ADAPTER_SCALE
from model_kit.cuda_graphs import attention_bias, select
from model_kit.tensors import Tensors

_TEXT = LONGEST_OPENING + token_limit(FULL_WINDOW)


class WhisperLayers:
    """What serving and training share. Adapters count by a `strength`, [row, 1 or frame, 1]."""

    def __init__(self, tensors: Tensors, device: str, dtype: torch.dtype) -> None:
        self.shape, self._dtype = Shape.of(tensors), dtype
        self.tensors = {
            name.removeprefix("model."): torch.from_numpy(tensor).to(device).to(dtype)
            for name, tensor in tensors.items()
        }
        # In float32, because bfloat16 would round the likeliest words into ties.
        self._output = torch.from_numpy(tensors["model.decoder.embed_tokens.weight"]).to(device)
        self._frames = torch.arange(FULL_WINDOW, device=device)

    def encode(self, mel: Tensor, frames: Tensor) -> Tensor:
        """From [row, hop, band] to [row, voice layer, frame, width]."""
        state = mel.to(self._dtype)
        for layer, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            # As a product, since cuDNN would plan a convolution anew for every shape.
            windows = functional.pad(state, (0, 0, 1, 1)).unfold(1, 3, stride).flatten(2)
            state = functional.gelu(self._project(windows, layer, None))
        states = [state + self.tensors["encoder.embed_positions.weight"][: state.shape[1]]]
        bias = self._bias(self._frames[: state.shape[1]] < frames.clamp(min=1))
        for number in range(LOWER_LAYERS):
            states.append(self._encoder_layer(states[-1], number, bias, None))
        return torch.stack([states[number] for number in VOICE_LAYERS], 1).float()

    def memory(self, state: Tensor, frames: Tensor, strength: Tensor | None) -> Tensor:
        """The rest of the encoder, from its last voice layer."""
        state = state.to(self._dtype)
        bias = self._bias(self._frames[: state.shape[1]] < frames.clamp(min=1))
        for number in range(LOWER_LAYERS, self.shape.encoder_layers):
            state = self._encoder_layer(state, number, bias, strength)
        return self._normalise(state, "encoder.layer_norm")

    def _encoder_layer(
        self, state: Tensor, number: int, bias: Tensor, strength: Tensor | None
    ) -> Tensor:
        layer = f"encoder.layers.{number}"
        normal = self._normalise(state, f"{layer}.self_attn_layer_norm")
        pairs = self._keys_and_values(normal, f"{layer}.self_attn", strength)
        state = state + self._attend(normal, pairs, bias, f"{layer}.self_attn", strength)
        return state + self._feed_forward(state, layer, strength)

    def _log_probabilities(self, state: Tensor) -> Tensor:
        state = self._normalise(state, "decoder.layer_norm").float()
        return functional.linear(state, self._output).log_softmax(1)

    def _bias(self, visible: Tensor) -> Tensor:
        return attention_bias(visible, self._dtype)[:, None, None]

    def _project(self, value: Tensor, layer: str, strength: Tensor | None) -> Tensor:
        weight = self.tensors[f"{layer}.weight"].flatten(1)
        projected = functional.linear(value, weight, self.tensors.get(f"{layer}.bias"))
        if strength is None or f"{layer}.up" not in self.tensors:
            return projected
        narrow = functional.linear(value, self.tensors[f"{layer}.down"]) * ADAPTER_SCALE * strength
        return projected + functional.linear(narrow, self.tensors[f"{layer}.up"])

    def _normalise(self, value: Tensor, layer: str) -> Tensor:
        weight, bias = self.tensors[f"{layer}.weight"], self.tensors[f"{layer}.bias"]
        return functional.layer_norm(value, [self.shape.width], weight, bias)

    def _keys_and_values(self, value: Tensor, layer: str, strength: Tensor | None) -> Tensor:
        return torch.cat([self._project(value, f"{layer}.{p}_proj", strength) for p in "kv"], 2)

    def _attend(
        self, normal: Tensor, pairs: Tensor, bias: Tensor, layer: str, strength: Tensor | None
    ) -> Tensor:
        queries = split_heads(self._project(normal, f"{layer}.q_proj", strength))
        keys, values = split_heads(pairs).chunk(2, 1)
        attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        return self._project(attended.transpose(1, 2).flatten(2), f"{layer}.out_proj", strength)

    def _feed_forward(self, state: Tensor, layer: str, strength: Tensor | None) -> Tensor:
        normal = self._normalise(state, f"{layer}.final_layer_norm")
        wide = self._project(normal, f"{layer}.fc1", strength)
        return self._project(functional.gelu(wide), f"{layer}.fc2", strength)


class WhisperNetwork(WhisperLayers):
    """Slots count from 1: padding writes to slot 0."""

    def __init__(self, tensors: Tensors, slots: int, device: str, dtype: torch.dtype) -> None:
        super().__init__(tensors, device, dtype)
        _, layers, width = self.shape
        self._silence = self._output.new_zeros(1, FULL_WINDOW, width, dtype=dtype)
        self._audible = self._output.new_ones(slots + 1, FULL_WINDOW, dtype=torch.bool)
        self._strengths = self._output.new_zeros(slots + 1, 1, 1, dtype=dtype)
        self._audio, self._text = (
            self._output.new_zeros(layers, slots + 1, length, 2 * width, dtype=dtype)
            for length in (FULL_WINDOW, _TEXT)
        )

    def keep_silence(self, state: Tensor) -> None:
        """From the last voice layer of a whole window of it."""
        frames = self._frames.new_full((1, 1), FULL_WINDOW)
        self._silence.copy_(self.memory(state.to(frames.device), frames, None))

    def listen(self, state: Tensor, audible: Tensor, cursors: Tensor, strength: Tensor) -> Tensor:
        """Fill slots with what their decoders hear. A row of `cursors` is a slot and its frames."""
        slots, frames = cursors.unbind(1)
        self._strengths[slots] = strength = strength.to(self._dtype)[:, None]
        memory = self.memory(state, frames[:, None], strength)
        memory = functional.pad(memory, (0, 0, 0, FULL_WINDOW - memory.shape[1]))
        heard = (self._frames < frames[:, None])[:, :, None]
        memory = torch.where(heard, memory, self._silence)
        self._audible[slots] = audible | (slots == 0)[:, None]
        for number in range(self.shape.decoder_layers):
            layer = f"decoder.layers.{number}.encoder_attn"
            self._audio[number][slots] = self._keys_and_values(memory, layer, heard * strength)
        return cursors.float()

    def step(self, cursors: Tensor) -> Tensor:
        """Log probabilities. A row of `cursors` is a slot, a token and its position."""
        slots, tokens, positions = cursors.unbind(1)
        state, strength = (
            self.tensors["decoder.embed_tokens.weight"][tokens],
            self._strengths[slots],
        )
        state = (state + self.tensors["decoder.embed_positions.weight"][positions])[:, None]
        text_bias = self._bias(self._frames[:_TEXT] <= positions[:, None])
        audio_bias = self._bias(self._audible[slots])
        for number in range(self.shape.decoder_layers):
            layer, text = f"decoder.layers.{number}", self._text[number]
            own, audio = f"{layer}.self_attn", f"{layer}.encoder_attn"
            normal = self._normalise(state, f"{own}_layer_norm")
            text[slots, positions] = self._keys_and_values(normal, own, strength)[:, 0]
            state = state + self._attend(
                normal, select(text, slots, _TEXT), text_bias, own, strength
            )
            normal = self._normalise(state, f"{audio}_layer_norm")
            pairs = select(self._audio[number], slots, FULL_WINDOW)
            state = state + self._attend(normal, pairs, audio_bias, audio, strength)
            state = state + self._feed_forward(state, layer, strength)
        return self._log_probabilities(state[:, 0])


def split_heads(value: Tensor) -> Tensor:
    return torch.unflatten(value, 2, (-1, HEAD_WIDTH)).transpose(1, 2)
