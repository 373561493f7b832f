"""The features of recordings under each condition, worked out once and kept on disk."""

import hashlib
import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from audio_affect.clips import speech_clips
from audio_affect.features import PROSODY_SIZE, STEP_SIZE, Register, VoiceFeatures, voice_features
from audio_affect.sound import AudioTooLongError, NotAudioError
from audio_affect.whisper.model import Whisper
from dialogue_server.settings import Settings
from dialogue_server.training.voice.degradation import CLEAN, Degrader
from dialogue_server.training.voice.recordings import Recording, samples_of
from model_kit.errors import SetupError

log = logging.getLogger(__name__)

_VERSION = 1  # raise when the features or the conditions change
_MAX_SECONDS = 60
_NOTHING = VoiceFeatures(np.zeros((0, STEP_SIZE)), np.zeros(PROSODY_SIZE), Register(0, 0))


class Library:
    """A take is the name of a condition, with a number after it for each further draw."""

    def __init__(self, settings: Settings) -> None:
        self._folder, self._workers = settings.cache / "voices", settings.threads or os.cpu_count()
        self._conditions = Degrader(settings.data).conditions
        self._whisper = Whisper(settings.cache, threads=1)

    def prepare(self, clips: list[Recording], takes: list[str]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        missing = {
            clip.path: lacking
            for clip in clips
            if (lacking := [t for t in takes if not self._file(clip.path, t).exists()])
        }
        pool = ThreadPoolExecutor(self._workers)
        try:
            for number, _ in enumerate(pool.map(self._listen, missing, missing.values())):
                if number % 500 == 0:
                    log.info("Listening to clip %d of %d", number + 1, len(missing))
        finally:
            pool.shutdown(cancel_futures=True)

    def features(self, clip: Recording, take: str = CLEAN) -> VoiceFeatures | None:
        """Of a prepared take; None if nothing in it stands out from the noise."""
        kept = load_file(self._file(clip.path, take))
        if not len(kept["steps"]):
            return None
        return VoiceFeatures(kept["steps"], kept["prosody"], Register(*kept["register"].tolist()))

    def identity(self, clip: Recording) -> str:
        return _identity(clip.path)

    def _listen(self, path: Path, takes: list[str]) -> None:
        try:
            original = samples_of(path, _MAX_SECONDS)
        except (NotAudioError, AudioTooLongError) as error:
            raise SetupError(f"{path}: {error}") from error
        audible = speech_clips(original)
        for take in takes:
            condition = self._conditions[take.rstrip("0123456789")]
            rng = np.random.default_rng(list(f"{path.name} {take}".encode()))
            clips = speech_clips(condition(original, rng)) if audible else []
            features = _NOTHING
            if clip := max(clips, key=lambda clip: len(clip.samples), default=None):
                features = voice_features(clip, self._whisper.encode(clip.samples).voice_layers)
            tensors = {
                "steps": features.steps.astype(np.float16),
                "prosody": features.prosody,
                "register": np.array(features.register, np.float32),
            }
            file = self._file(path, take)
            partial = file.with_suffix(f".{threading.get_native_id()}")  # two clips may be copies
            save_file(tensors, partial)
            partial.replace(file)

    def _file(self, path: Path, take: str) -> Path:
        return self._folder / f"{_identity(path)}-{take}.safetensors"


@cache
def _identity(path: Path) -> str:
    return hashlib.sha256(b"%d " % _VERSION + path.read_bytes()).hexdigest()[:20]
