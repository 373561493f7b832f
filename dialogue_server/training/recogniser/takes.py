"""Lessons through the encoder's lower layers, which are not adapted: worked out once, and kept."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from audio_affect.clips import speech_clips
from audio_affect.whisper.adaptation import timbre
from audio_affect.whisper.model import Recogniser
from dialogue_server.training.recogniser.lessons import Lesson
from dialogue_server.training.voice.degradation import NEAR, Degrader

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Take:
    lesson: Lesson
    state: np.ndarray  # [frame, width]
    timbre: np.ndarray


def takes_of(
    lessons: list[Lesson], whisper: Recogniser, data: Path, folder: Path
) -> list[list[Take]]:
    """A lesson with nothing that would reach the recogniser is left out."""
    folder.mkdir(parents=True, exist_ok=True)
    near, found = Degrader(data).conditions[NEAR], []
    for done, lesson in enumerate(lessons):
        if done % 200 == 0:
            log.info("Listening to lesson %d of %d", done + 1, len(lessons))
        digest = hashlib.sha256(f"{lesson.name} {lesson.takes}".encode()).hexdigest()[:20]
        if not (path := folder / f"{digest}.safetensors").exists():
            rng, tensors = np.random.default_rng(int(digest, 16)), {}
            for number in range(lesson.takes):
                sound = lesson.sound(rng)
                for clip in speech_clips(near(sound, rng) if number else sound)[:1]:
                    encoding = whisper.encode(clip.samples)
                    tensors[f"state{number}"] = encoding.state[0].astype(np.float16)
                    tensors[f"timbre{number}"] = timbre(encoding.voice_layers)
            save_file(tensors, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
        kept = load_file(path)
        numbers = [number for number in range(lesson.takes) if f"state{number}" in kept]
        found.append([Take(lesson, kept[f"state{n}"], kept[f"timbre{n}"]) for n in numbers])
    return [takes for takes in found if takes]
