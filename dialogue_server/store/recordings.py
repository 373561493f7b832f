"""The person's audio: a WAV file a turn, in a folder a conversation."""

import io
import os
import shutil
import wave
from contextlib import suppress
from pathlib import Path

import numpy as np

from audio_affect.sound import RATE, to_pcm
from dialogue_server.store.encryption import Keyring
from dialogue_server.store.files import PRIVATE_FOLDER, opener

WAV_FORMAT = (1, 2, RATE, 0, "NONE", "")  # mono, 16-bit
_PLAIN, _ENCRYPTED = ".wav", ".encrypted"


class Recordings:
    """Give it only ids that the database holds."""

    def __init__(self, home: Path, keyring: Keyring) -> None:
        self.folder, self._keyring = home / "recordings", keyring

    def find(self, session_id: str, index: int) -> Path | None:
        paths = (self.folder / session_id / f"{index}{kind}" for kind in (_ENCRYPTED, _PLAIN))
        return next((path for path in paths if path.is_file()), None)

    def indexes(self, session_id: str) -> list[int]:
        files = (self.folder / session_id).glob("*.*")
        kept = {path.stem for path in files if path.suffix in (_PLAIN, _ENCRYPTED)}
        return sorted(int(stem) for stem in kept if stem.isdecimal())

    def read(self, session_id: str, index: int) -> bytes | None:
        """As a WAV file."""
        with suppress(FileNotFoundError):
            if path := self.find(session_id, index):
                key = self._keyring.for_recordings if path.suffix == _ENCRYPTED else None
                return key.decrypt(path.read_bytes()) if key else path.read_bytes()
        return None

    def keep(self, session_id: str, index: int, samples: np.ndarray) -> None:
        with wave.open(file := io.BytesIO(), "wb") as wav:
            wav.setparams(WAV_FORMAT)
            wav.writeframes(to_pcm(samples))
        self.write(session_id, index, file.getvalue())

    def write(self, session_id: str, index: int, wav: bytes) -> None:
        key = self._keyring.for_recordings
        path = self._folder_of(session_id) / f"{index}{_ENCRYPTED if key else _PLAIN}"
        partial = path.with_suffix(".partial")
        try:
            with open(partial, "wb", opener=opener) as file:
                file.write(key.encrypt(wav) if key else wav)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        if key:
            path.with_suffix(_PLAIN).unlink(missing_ok=True)

    def encrypt_the_rest(self) -> None:
        for path in list(self.folder.glob(f"*/*{_PLAIN}")):
            if path.stem.isdecimal():
                self.write(path.parent.name, int(path.stem), path.read_bytes())

    def hand_over(self, session_id: str, first: int, receiver: str | None) -> None:
        """Those from `first` on become the receiver's, counted from 1, or else are erased."""
        for index in self.indexes(session_id) if receiver != session_id else []:
            while index >= first and (path := self.find(session_id, index)):
                if receiver:
                    path.replace(self._folder_of(receiver) / f"{index - first + 1}{path.suffix}")
                else:
                    path.unlink()

    def erase(self, session_id: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder / session_id)

    def _folder_of(self, session_id: str) -> Path:
        for folder in (self.folder, self.folder / session_id):
            folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        return self.folder / session_id
