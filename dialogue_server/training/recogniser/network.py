"""Whisper's upper encoder and its decoder with low-rank adapters, taught a whole text at a time."""

import re

import numpy as np
import torch
from torch import Tensor, nn

from audio_affect.whisper.graphs import HEAD_WIDTH, LOWER_LAYERS
from audio_affect.whisper.model import FULL_WINDOW, silent_tail
from audio_affect.whisper.network import WhisperLayers, split_heads
from audio_affect.whisper.spectrogram import log_mel
from model_kit.cuda_graphs import attention_bias
from model_kit.tensors import Tensors

_RANK = 16
_ADAPTED = re.compile(r"((en|de)coder\.layers\.(\d+)\.(?:\w+\.\w+_proj|fc\d))\.weight")


class AdaptedWhisper(WhisperLayers):
    def __init__(self, tensors: Tensors, device: str) -> None:
        super().__init__(tensors, device, torch.float32)
        self._strength = torch.ones(1, device=device)
        self.adapters: dict[str, Tensor] = {}
        for name, weight in self.tensors.items():
            match = _ADAPTED.fullmatch(name)
            if match and (match[2] == "de" or int(match[3]) >= LOWER_LAYERS):
                outputs, inputs = weight.shape
                down = torch.randn(_RANK, inputs, device=device) * (3 * inputs) ** -0.5
                self.adapters[f"{match[1]}.down"] = nn.Parameter(down)
                self.adapters[f"{match[1]}.up"] = nn.Parameter(weight.new_zeros(outputs, _RANK))
        self.tensors |= self.adapters
        mel = torch.from_numpy(log_mel(np.zeros(0, np.float32), FULL_WINDOW).T).to(device)
        whole = torch.tensor([[FULL_WINDOW]], device=device)
        memory = self.memory(self.encode(mel[None], whole)[:, -1], whole, None)
        self._silence = [
            split_heads(self._keys_and_values(memory, f"decoder.layers.{n}.encoder_attn", None))[0]
            for n in range(self.shape.decoder_layers)
        ]

    def read(self, states: Tensor, frames: Tensor, tokens: Tensor, wanted: Tensor) -> Tensor:
        """The log probabilities after each of the `wanted` tokens."""
        strength, length = self._strength, tokens.shape[1]
        memory = self.memory(states, frames, strength)
        heard = self._bias(self._frames[: states.shape[1]] < frames)
        earlier = attention_bias(self._frames[:length] <= self._frames[:length, None], self._dtype)
        state = self.tensors["decoder.embed_tokens.weight"][tokens]
        state = state + self.tensors["decoder.embed_positions.weight"][:length]
        for number in range(self.shape.decoder_layers):
            layer = f"decoder.layers.{number}"
            normal = self._normalise(state, f"{layer}.self_attn_layer_norm")
            pairs = self._keys_and_values(normal, f"{layer}.self_attn", strength)
            state = state + self._attend(normal, pairs, earlier, f"{layer}.self_attn", strength)
            state = state + self._listen(state, memory, heard, number)
            state = state + self._feed_forward(state, layer, strength)
        return self._log_probabilities(state[wanted])

    def _listen(self, state: Tensor, memory: Tensor, heard: Tensor, number: int) -> Tensor:
        """The silent tail is the same for every row, so it is not copied into each."""
        layer, strength = f"decoder.layers.{number}.encoder_attn", self._strength
        normal, frames = self._normalise(state, f"{layer}_layer_norm"), memory.shape[1]
        queries = split_heads(self._project(normal, f"{layer}.q_proj", strength)) / HEAD_WIDTH**0.5
        keys, values = split_heads(self._keys_and_values(memory, layer, strength)).chunk(2, 1)
        tail_keys, tail_values = self._silence[number][:, silent_tail(frames)].chunk(2)
        scores = [queries @ keys.mT + heard, torch.einsum("rhtw,hfw->rhtf", queries, tail_keys)]
        weights = torch.cat(scores, 3).softmax(3)
        attended = weights[..., :frames] @ values
        attended = attended + torch.einsum("rhtf,hfw->rhtw", weights[..., frames:], tail_values)
        return self._project(attended.transpose(1, 2).flatten(2), f"{layer}.out_proj", strength)
