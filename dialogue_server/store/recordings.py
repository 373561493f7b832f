"""The person's audio: a WAV file a turn, in a folder a conversation."""

import os
import shutil
import wave
from pathlib import Path

import numpy as np

from audio_affect.sound import RATE, to_pcm

WAV_FORMAT = (1, 2, RATE, 0, "NONE", "")  # mono, 16-bit


class Recordings:
    """Give it only ids that the database holds."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "recordings"

    def path(self, session_id: str, index: int) -> Path:
        return self.folder / session_id / f"{index}.wav"

    def keep(self, session_id: str, index: int, samples: np.ndarray) -> None:
        path = self.path(session_id, index)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                with wave.open(file, "wb") as wav:
                    wav.setparams(WAV_FORMAT)
                    wav.writeframes(to_pcm(samples))
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def erase(self, session_id: str) -> None:
        if (self.folder / session_id).exists():
            shutil.rmtree(self.folder / session_id)
