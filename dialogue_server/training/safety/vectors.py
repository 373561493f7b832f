"""The frozen encoder's vectors, kept on disk so that each text is read once."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dialogue_server.encoders.embedder import Embedder
from dialogue_server.training.safety.real import fingerprint

log = logging.getLogger(__name__)

_TEXTS_PER_FILE = 1000


class Vectors:
    def __init__(self, embedder: Embedder, folder: Path) -> None:
        self._embedder, self._folder = embedder, folder
        self._known: dict[str, np.ndarray] = {}
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(folder.glob("*.npz")):
            with np.load(path) as kept:
                self._known.update(zip(kept["names"].tolist(), kept["vectors"], strict=True))

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        names = [fingerprint(text) for text in texts]
        new = {n: text for n, text in zip(names, texts, strict=True) if n not in self._known}
        waiting = sorted(new, key=lambda name: len(new[name]))
        for first in range(0, len(waiting), _TEXTS_PER_FILE):
            batch = waiting[first : first + _TEXTS_PER_FILE]
            vectors = self._embedder.vectors([new[name] for name in batch]).astype(np.float16)
            self._known.update(zip(batch, vectors, strict=True))
            with (partial := self._folder / f"{batch[0]}.partial").open("wb") as file:
                np.savez(file, names=batch, vectors=vectors)
            partial.replace(partial.with_suffix(".npz"))
            log.info("Encoded %d of %d texts", first + len(batch), len(waiting))
        return np.array([self._known[name] for name in names], np.float32)
