"""The CUDA path: Whisper for many threads at once, whose calls run in batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue

import numpy as np
import torch

from audio_affect.whisper.graphs import MELS
from audio_affect.whisper.model import FULL_WINDOW, MODEL, Recogniser, Step, silent_tail
from audio_affect.whisper.network import WhisperNetwork
from model_kit.adapters import AdapterWeights
from model_kit.batching import DynamicBatcher
from model_kit.cuda_graphs import Program, Recorder, Row, serving_dtype

_WINDOWS = (128, 256, 512, FULL_WINDOW)  # frames
_CLIPS, _STEPS = (1, 4, 16), (1, 4, 16, 64)  # rows to a batch


class BatchedWhisper(Recogniser):
    """A transcription takes a slot while it lasts, and waits for one if none is free."""

    def __init__(
        self,
        device: str,
        model: str = MODEL,
        adapters: AdapterWeights | None = None,
        slots: int = _STEPS[-1],
    ) -> None:
        super().__init__(model, adapters)
        recorder = Recorder(device)
        network = WhisperNetwork(self._tensors(), slots, device, serving_dtype(device))
        self._run = DynamicBatcher(_run_by_program, _STEPS[-1])
        hops = [2 * frames for frames in _WINDOWS]
        self._encoder = Program(recorder, network.encode, _blank_mel, _CLIPS, hops)
        network.keep_silence(torch.from_numpy(self._encode_silence()))
        blank_state = partial(_blank_state, network.shape.width)
        self._listen = Program(recorder, network.listen, blank_state, _CLIPS, _WINDOWS)
        self._step = Program(recorder, network.step, _blank_step, _STEPS, [3])
        self._free = SimpleQueue[int]()
        for slot in range(1, slots + 1):
            self._free.put(slot)

    @contextmanager
    def decoder(self, state: np.ndarray, strength: float = 0) -> Iterator[Step]:
        frames, audible = state.shape[1], np.zeros(FULL_WINDOW, bool)
        audible[:frames] = audible[silent_tail(frames)] = True
        slot = self._free.get()

        def step(tokens: list[int], position: int) -> np.ndarray:
            return self._run((self._step, (np.array([slot, tokens[0], position]),)))[None]

        try:
            row = state[0], audible, np.array([slot, frames]), np.array([strength], np.float32)
            self._run((self._listen, row))
            yield step
        finally:
            self._free.put(slot)

    def _encode(self, mel: np.ndarray) -> np.ndarray:
        frames = mel.shape[1] // 2
        if frames > FULL_WINDOW:  # here, or its whole batch would fail
            raise ValueError("The clip does not fit Whisper's 30 s window.")
        return self._run((self._encoder, (mel.T, np.array([frames]))))[:, :frames]


def _run_by_program(requests: list[tuple[Program, Row]]) -> list[np.ndarray]:
    outputs = {
        program: iter(program([row for wanted, row in requests if wanted is program]))
        for program in dict(requests)
    }
    return [next(outputs[program]) for program, _ in requests]


def _blank_mel(hops: int) -> Row:
    return np.zeros((hops, MELS), np.float32), np.zeros(1, np.int64)


def _blank_state(width: int, frames: int) -> Row:
    state, audible = np.zeros((frames, width), np.float32), np.zeros(FULL_WINDOW, bool)
    return state, audible, np.zeros(2, np.int64), np.zeros(1, np.float32)


def _blank_step(size: int) -> Row:
    return (np.zeros(size, np.int64),)
