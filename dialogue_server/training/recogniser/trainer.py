"""`empathos train recogniser`: the adapters, and the head that says whose voice they are for."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.optim.lr_scheduler import OneCycleLR

from audio_affect.sound import RATE
from audio_affect.whisper.adaptation import PART
from audio_affect.whisper.captions import has_spoken_word
from audio_affect.whisper.model import MODEL, Recogniser, Whisper
from dialogue_server.settings import Settings
from dialogue_server.training.recogniser.lessons import Lesson, lessons
from dialogue_server.training.recogniser.network import AdaptedWhisper
from dialogue_server.training.recogniser.takes import Take, takes_of
from dialogue_server.training.voice.degradation import Random
from dialogue_server.training.voice.recordings import VALID_FOLD, drawn, recordings, samples_of
from model_kit.adapters import AdapterWeights
from model_kit.hub import model_file
from model_kit.tensors import Tensors, load_tensors

log = logging.getLogger(__name__)

_RATE, _BATCH_FRAMES = 8e-4, 1300
_ADULTS = {"crema-d": 1, "ravdess": 3, "emodb": 4}  # clips of each speaker
_ADULT_SECONDS = 3


def train_recogniser(settings: Settings, epochs: int, device: str, out: Path) -> Path:
    whisper = Whisper(settings.cache, settings.threads)
    heard = partial(takes_of, whisper=whisper, data=settings.data, folder=out / "takes")
    takes = heard(lessons(settings.data))
    tensors = child_head([take for own in takes + heard(_adults(settings.data)) for take in own])
    torch.manual_seed(0)
    network = AdaptedWhisper(load_tensors(model_file(MODEL, "model.safetensors"))[0], device)
    tensors |= fitted(network, whisper, takes, epochs, device)
    AdapterWeights(MODEL, tensors).save(path := out / "adapters.safetensors", PART)
    return path


def fitted(
    network: AdaptedWhisper, whisper: Recogniser, takes: list[list[Take]], epochs: int, device: str
) -> Tensors:
    rng = np.random.default_rng(0)
    batches = [batch for epoch in range(epochs) for batch in _epoch(takes, epoch, rng)]
    optimiser = torch.optim.AdamW(network.adapters.values(), weight_decay=0.05, fused=True)
    schedule = OneCycleLR(
        optimiser,
        _RATE,
        len(batches),
        pct_start=0.1,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    losses = []
    for step, batch in enumerate(batches, 1):
        optimiser.zero_grad()
        torch.autograd.backward(loss := _loss(network, whisper, batch, device))
        torch.nn.utils.clip_grad_norm_(network.adapters.values(), 1.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 20 == 0:
            log.info("Step %d of %d: loss %.3f", step, len(batches), np.mean(losses[-20:]))
    return {name: weight.detach().cpu().numpy() for name, weight in network.adapters.items()}


def child_head(takes: list[Take]) -> Tensors:
    known = [take for take in takes if take.lesson.child is not None]
    rows = np.array([take.timbre for take in known])
    mean, scale = rows.mean(0), rows.std(0) + 1e-3
    model = LogisticRegression(C=0.01, class_weight="balanced", max_iter=300)
    model.fit((rows - mean) / scale, [take.lesson.child for take in known])
    weight = model.coef_ / scale
    return {"heads.child.weight": weight, "heads.child.bias": model.intercept_ - weight @ mean}


def _adults(data: Path) -> list[Lesson]:
    """For the head alone. Actors' voices rise as high as any child's."""

    def start(path: Path, _rng: Random) -> np.ndarray:
        return samples_of(path)[: _ADULT_SECONDS * RATE]

    return [
        Lesson(clip.path.name, partial(start, clip.path), "", child=False)
        for corpus, count in _ADULTS.items()
        for clip in drawn(recordings(data, corpus), count)
        if clip.fold != VALID_FOLD
    ]


def _epoch(takes: list[list[Take]], epoch: int, rng: Random) -> Iterator[list[Take]]:
    """Batches of like length, in any order. Each epoch goes on to a lesson's next takes."""
    shown = [
        own[(first + epoch * own[0].lesson.an_epoch + number) % len(own)]
        for first, own in enumerate(takes)
        for number in range(own[0].lesson.an_epoch)
    ]
    batches: list[list[Take]] = [[]]
    for take in sorted(shown, key=lambda take: len(take.state) + rng.uniform(0, 12)):
        if (len(batches[-1]) + 1) * len(take.state) > _BATCH_FRAMES:
            batches.append([])
        batches[-1].append(take)
    return (batches[number] for number in rng.permutation(len(batches)))


def _loss(network: AdaptedWhisper, whisper: Recogniser, batch: list[Take], device: str) -> Tensor:
    inputs, targets, free = [], list[int](), list[int]()
    for lesson in (take.lesson for take in batch):
        text = whisper.tokenizer.encode(f" {lesson.text}", add_special_tokens=False).ids
        inputs.append(torch.tensor(whisper.opening + text))
        first = whisper.opening[-1] if has_spoken_word(lesson.text) else whisper.no_speech
        targets += [first, *text, whisper.end]
        free += [len(targets) - 1] * lesson.open_ended
    tokens = pad_sequence(inputs, True, -1).to(device)
    states = pad_sequence([torch.from_numpy(take.state).float() for take in batch], True)
    frames = torch.tensor([[len(take.state)] for take in batch], device=device)
    rows = network.read(states.to(device), frames, tokens.clamp(min=0), tokens >= 0)
    scores = rows.gather(1, torch.tensor(targets, device=device)[:, None])[:, 0]
    endings = rows[:, [token for kind in whisper.endings for token in kind]].logsumexp(1)
    is_free = torch.zeros_like(scores, dtype=torch.bool)
    is_free[free] = True
    return -torch.where(is_free, endings, scores).mean()
