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

    if unread := [dialogue for dialogue in dialogues if not path_of(dialogue).exists()]:
        folder.mkdir(parents=True, exist_ok=True)
        model = load()
        _save(path_of(None), {"cache": model.prefix_cache[graph.first_adapted(model.base) :]})
        for done, dialogue in enumerate(unread, 1):
            _save(path_of(dialogue), _read(model, dialogue))
            log.info("Read %d of %d dialogues", done, len(unread))
    return np.load(path_of(None))["cache"], [_lessons(path_of(d)) for d in dialogues]


def _read(model: Model, dialogue: WrittenDialogue) -> dict[str, np.ndarray]:
    chat, buffers, spans = model.format, model.new_cache().buffers, []
    assert isinstance(buffers, OnnxBuffers)
    tokens, start = chat.header(dialogue.header), len(chat.prefix)
    for number, (said, note, reply) in enumerate(dialogue.turns):
        if start + len(tokens) + len(exchange := chat.exchange(said, note, reply)) > CAPACITY:
            break
        first = len(tokens) + len(chat.question(said, note))
        if number not in dialogue.untaught:
            spans.append((first, first + len(chat.reply(reply))))
        tokens += exchange
    buffers.feed(tokens[: spans[-1][1] - 1], start, 0)
    indices = np.searchsorted(chat.writable, tokens).clip(max=len(chat.writable) - 1)
    upper = buffers.array[graph.first_adapted(model.base) :, ..., start : start + spans[-1][0], :]
    return {
        "cache": upper.astype(np.float16),
        "states": np.concatenate([buffers.lower[first - 1 : end - 1] for first, end in spans]),
        "targets": np.where(chat.writable[indices] == tokens, indices, -1),
        "spans": np.array(spans),
    }


def _save(path: Path, arrays: dict[str, np.ndarray]) -> None:
    np.savez(partial := path.with_name("partial.npz"), allow_pickle=False, **arrays)
    partial.replace(path)


def _lessons(path: Path) -> list[Lesson]:
    kept = dict(np.load(path))
    states = np.split(kept["states"], np.cumsum(np.diff(kept["spans"]))[:-1])
    return [
        Lesson(kept["cache"][..., : first - 1, :], own, kept["targets"][first:end])
        for (first, end), own in zip(kept["spans"], states, strict=True)
    ]
