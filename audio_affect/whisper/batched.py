"""The CUDA path: Whisper for many threads at once, whose calls run in batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

import numpy as np
import torch

from audio_affect.whisper.graphs import MELS, WIDTH
from audio_affect.whisper.model import FULL_WINDOW, MODEL, Recogniser, Step, silent_tail
from audio_affect.whisper.network import WhisperNetwork
from model_kit.batching import DynamicBatcher
from model_kit.cuda_graphs import Program, Recorder, Row, serving_dtype
from model_kit.hub import model_file
from model_kit.tensors import load_tensors

_WINDOWS = (128, 256, 512, FULL_WINDOW)  # frames
_CLIPS, _STEPS = (1, 4, 16), (1, 4, 16, 64)  # rows to a batch


class BatchedWhisper(Recogniser):
    """A transcription takes a slot while it lasts, and waits for one if none is free."""

    def __init__(self, device: str, model: str = MODEL, slots: int = _STEPS[-1]) -> None:
        tensors, _ = load_tensors(model_file(model, "model.safetensors"))
        super().__init__(model)
        recorder = Recorder(device)
        network = WhisperNetwork(tensors, slots, device, serving_dtype(device))
        self._run = DynamicBatcher(_run_by_program, _STEPS[-1])
        hops = [2 * frames for frames in _WINDOWS]
        self._encoder = Program(recorder, network.encode, _blank_mel, _CLIPS, hops)
        network.silence.copy_(torch.from_numpy(self._encode_silence()))
        self._listen = Program(recorder, network.listen, _blank_memory, _CLIPS, _WINDOWS)
        self._step = Program(recorder, network.step, _blank_step, _STEPS, [3])
        self._free = SimpleQueue[int]()
        for slot in range(1, slots + 1):
            self._free.put(slot)

    @contextmanager
    def decoder(self, memory: np.ndarray) -> Iterator[Step]:
        frames, audible = memory.shape[1], np.zeros(FULL_WINDOW, bool)
        audible[:frames] = audible[silent_tail(frames)] = True
        slot = self._free.get()

        def step(tokens: list[int], position: int) -> np.ndarray:
            return self._run((self._step, (np.array([slot, tokens[0], position]),)))[None]

        try:
            self._run((self._listen, (memory[0], audible, np.array([slot, frames]))))
            yield step
        finally:
            self._free.put(slot)

    def _encode(self, mel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        frames = mel.shape[1] // 2
        if frames > FULL_WINDOW:  # here, or its whole batch would fail
            raise ValueError("The clip does not fit Whisper's 30 s window.")
        layers = self._run((self._encoder, (mel.T, np.array([frames]))))[:, :frames]
        return layers[:-1], layers[-1:]


def _run_by_program(requests: list[tuple[Program, Row]]) -> list[np.ndarray]:
    outputs = {
        program: iter(program([row for wanted, row in requests if wanted is program]))
        for program in dict(requests)
    }
    return [next(outputs[program]) for program, _ in requests]


def _blank_mel(hops: int) -> Row:
    return np.zeros((hops, MELS), np.float32), np.zeros(1, np.int64)


def _blank_memory(frames: int) -> Row:
    return np.zeros((frames, WIDTH), np.float32), np.zeros(FULL_WINDOW, bool), np.zeros(2, np.int64)


def _blank_step(size: int) -> Row:
    return (np.zeros(size, np.int64),)
