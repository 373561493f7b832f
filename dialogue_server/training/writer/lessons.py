"""Reading each dialogue once, through the serving graph, and keeping what training needs of it."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dialogue_server.training.writer.dialogues import WrittenDialogue
from dialogue_server.writers.default import graph
from dialogue_server.writers.default.base import CAPACITY
from dialogue_server.writers.default.cache import KVCache
from dialogue_server.writers.default.model import Model
from dialogue_server.writers.default.onnx_runtime import OnnxBuffers
from dialogue_server.writers.instructions import INSTRUCTIONS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lesson:
    """One reply."""

    context: np.ndarray  # the adapted layers' KV cache, between the instructions and the reply
    states: np.ndarray  # under the adapted layers, of the token before each target
    targets: np.ndarray  # indices among the writable tokens; -1 for one that is not


def read_dialogues(
    dialogues: list[WrittenDialogue], load: Callable[[], Model], identity: str, folder: Path
) -> tuple[np.ndarray, list[list[Lesson]]]:
    """The instructions' KV cache, and each dialogue's lessons. What `folder` has is not reread."""

    def path_of(content: object) -> Path:
        key = repr((identity, graph.VERSION, INSTRUCTIONS, content))
        return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.npz"

    prefix = path_of(None).with_suffix(".npy")
    if unread := [dialogue for dialogue in dialogues if not path_of(dialogue).exists()]:
        folder.mkdir(parents=True, exist_ok=True)
        model = load()
        np.save(prefix, model.prefix_cache[graph.first_adapted(model.base) :])
        unread.sort(key=lambda each: repr((each.tools, each)))  # what begins alike is read once
        cache = model.new_cache()
        for done, dialogue in enumerate(unread, 1):
            _read(model, cache, dialogue, path_of(dialogue))
            log.info("Read %d of %d dialogues", done, len(unread))
    return np.load(prefix), [_lessons(path_of(dialogue)) for dialogue in dialogues]


def _read(model: Model, cache: KVCache, dialogue: WrittenDialogue, path: Path) -> None:
    """Positions here count from the end of the instructions."""
    chat, spans = model.format, []
    tokens, start = chat.header(dialogue.header, dialogue.tools), len(chat.prefix)
    buffers = cache.buffers
    assert isinstance(buffers, OnnxBuffers)
    for number, turn in enumerate(dialogue.turns):
        if start + len(tokens) + len(exchange := chat.exchange(*turn)) > CAPACITY:
            break
        first = len(tokens) + len(chat.question(turn.said, turn.notes))
        if number not in dialogue.untaught:
            spans.append((first, first + len(chat.reply(turn.reply, turn.calls))))
        tokens += exchange
    held = spans[0][0] - 1
    cache.read(chat.prefix + tokens[:held])
    buffers.feed(tokens[held : spans[-1][1] - 1], start + held, 0)
    upper = buffers.array[graph.first_adapted(model.base) :, ..., start : start + spans[-1][0], :]
    np.save(path.with_suffix(".npy"), upper.astype(np.float16))
    indices = np.searchsorted(chat.writable, tokens).clip(max=len(chat.writable) - 1)
    np.savez(
        partial := path.with_name("partial.npz"),
        states=np.concatenate([buffers.lower[a - held - 1 : b - held - 1] for a, b in spans]),
        targets=np.where(chat.writable[indices] == tokens, indices, -1),
        spans=np.array(spans),
    )
    partial.replace(path)


def _lessons(path: Path) -> list[Lesson]:
    kept, cache = dict(np.load(path)), np.load(path.with_suffix(".npy"), mmap_mode="r")
    states = np.split(kept["states"], np.cumsum(np.diff(kept["spans"]))[:-1])
    return [
        Lesson(cache[..., : first - 1, :], own, kept["targets"][first:end])
        for (first, end), own in zip(kept["spans"], states, strict=True)
    ]
