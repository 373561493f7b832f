"""The CUDA benchmark for Whisper. Random weights never stop, so it decodes a fixed length."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models
from torch import Tensor
from transformers import (
    DynamicCache,
    EncoderDecoderCache,
    WhisperConfig,
    WhisperForConditionalGeneration,
)

from audio_affect.whisper.batched import BatchedWhisper
from audio_affect.whisper.graphs import HEAD_WIDTH, VOICE_LAYERS, WIDTH
from audio_affect.whisper.model import FULL_WINDOW, PADDING, silent_tail
from audio_affect.whisper.spectrogram import FRAME, RATE, log_mel
from benchmarks.cuda_bench import Bench, Turn, concurrently, save_random

_TIMED_SECONDS, _STEPS = 4, 16  # a dozen words, and the tokens that frame them
_CHECKED_SECONDS = (4, 1, 2.5, 7, 12)  # every size of window
_ALONE = len(_CHECKED_SECONDS)
_TOLERANCE = 0.02  # with random weights, bfloat16 costs 0.01 and the wrong clip costs 0.03

Heard = tuple[np.ndarray, np.ndarray]  # the voice layers, and each step's log probabilities


def random_model(bench: Bench, folder: Path) -> str:
    config: dict[str, Any] = {"d_model": WIDTH, "init_std": WIDTH**-0.5, "vocab_size": 51864}
    wide = 64 if bench.options.tiny else 4 * WIDTH
    for half in ("encoder", "decoder"):
        sizes = {"layers": 6, "attention_heads": WIDTH // HEAD_WIDTH, "ffn_dim": wide}
        config |= {f"{half}_{name}": size for name, size in sizes.items()}
    save_random(WhisperForConditionalGeneration, WhisperConfig(**config), bench.device, folder)
    Tokenizer(models.BPE()).save(str(folder / "tokenizer.json"))
    names = ("eos_token_id", "decoder_start_token_id", "no_timestamps_token_id")
    (folder / "generation_config.json").write_text(json.dumps(dict.fromkeys(names, 1)))
    return str(folder)


def sound(seed: int, seconds: float) -> np.ndarray:
    """Syllables of tone over noise, so that frames and robots differ from each other."""
    chance, length = np.random.default_rng(seed), int(seconds * RATE)
    pitch = chance.uniform(100, 3000, length // 2000 + 1).repeat(2000)[:length]
    tone = 0.2 * np.sin(2 * np.pi * pitch.cumsum() / RATE)
    return np.asarray(tone + chance.normal(0, chance.uniform(0.001, 0.05), length), np.float32)


def script(robot: int) -> tuple[np.ndarray, list[int]]:
    tokens = np.random.default_rng(robot).integers(100, 5000, 6).tolist()
    return sound(robot, _CHECKED_SECONDS[robot % _ALONE]), tokens


def follow(whisper: BatchedWhisper, robot: int) -> Heard:
    clip, tokens = script(robot)
    encoding = whisper.encode(clip)
    with whisper.decoder(encoding.state) as step:
        scores = [step([token], position)[0] for position, token in enumerate(tokens)]
    return encoding.voice_layers, np.stack(scores)


def encode_window(model: Any, clip: np.ndarray, frames: int) -> list[Tensor]:
    """Each layer's output and then the memory. The encoder's own `forward` takes only 30 s."""
    encoder, mel = model.model.encoder, torch.from_numpy(log_mel(clip, frames))[None]
    gelu = torch.nn.functional.gelu
    state = gelu(encoder.conv2(gelu(encoder.conv1(mel.to(model.device))))).transpose(1, 2)
    states = [state + encoder.embed_positions.weight[:frames]]
    for layer in encoder.layers:
        states.append(layer(states[-1], None))
    return [*states[1:], encoder.layer_norm(states[-1])]


def expected(model: Any, silence: Tensor, robot: int) -> Heard:
    clip, tokens = script(robot)
    frames = len(clip) // FRAME
    *layers, memory = encode_window(model, clip, frames + PADDING)
    memory = torch.cat([memory, silence[:, silent_tail(frames + PADDING)]], 1)
    text = torch.tensor([tokens], device=model.device)
    states = model.model.decoder(text, None, memory, use_cache=False)[0][0]
    voice = torch.cat([layers[number - 1][:, :frames] for number in VOICE_LAYERS])
    return voice.cpu().numpy(), model.proj_out(states).log_softmax(1).cpu().numpy()


def recognise_batched(whisper: BatchedWhisper, clip: np.ndarray) -> None:
    with whisper.decoder(whisper.encode(clip).state) as step:
        token = 0
        for position in range(_STEPS):
            token = int(step([token], position).argmax())


def recognise_plain(model: Any, clip: np.ndarray) -> None:
    mel = torch.from_numpy(log_mel(clip, FULL_WINDOW))[None].to(model.device)
    memory, token = model.model.encoder(mel)[0], 0
    cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
    for _ in range(_STEPS):
        text = torch.tensor([[token]], device=model.device)
        # By position: the keyword differs between versions, and a wrong one is silently ignored.
        states = model.model.decoder(text, None, memory, cache, use_cache=True)[0]
        token = int(model.proj_out(states[0, -1]).argmax())
    assert cache.get_seq_length() == _STEPS


def new_turn(recognise: Callable[[np.ndarray], None], robot: int) -> Turn:
    clip = sound(robot, _TIMED_SECONDS)

    def turn() -> dict[str, list[float]]:
        began = time.perf_counter()
        recognise(clip)
        return {"recognition": [time.perf_counter() - began]}

    return turn


def compare(bench: Bench, name: str, ours: list[Heard], theirs: list[Heard]) -> None:
    for index, part in enumerate(("voice layers", "log probabilities")):
        bench.compare(f"{part}, {name}", [h[index] for h in ours], [h[index] for h in theirs])


def measure(bench: Bench, folder: Path) -> None:
    name = random_model(bench, folder) if bench.options.random_weights else bench.options.model
    robots, truths = max(bench.robots), []
    print(f"  a recognition encodes {_TIMED_SECONDS} s and takes {_STEPS} decoder steps")
    with bench.part("transformers"):
        model: Any = WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)
        model.requires_grad_(False).to(bench.device)
        silence = encode_window(model, np.zeros(0, np.float32), FULL_WINDOW)[-1]
        truths = [expected(model, silence, robot) for robot in range(robots)]
        plain = partial(new_turn, partial(recognise_plain, model))
        bench.time("transformers float32, 30 s window", 1, plain)

    whisper = bench.start(lambda: BatchedWhisper(bench.device, name))
    with bench.part("checks"):
        alone = [follow(whisper, robot) for robot in range(min(robots, _ALONE))]
        compare(bench, "alone, against float32", alone, truths[:_ALONE])
        together = concurrently(partial(follow, whisper), robots)
        compare(bench, f"{robots} at once, against float32", together, truths)
        compare(bench, f"{robots} at once, against alone", together[:_ALONE], alone)
    for count in bench.robots:
        bench.time("batched", count, partial(new_turn, partial(recognise_batched, whisper)))


if __name__ == "__main__":
    Bench(_TOLERANCE).run(measure)
