"""Putting a listener together from its models."""

from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from audio_affect import language
from audio_affect.estimator import VoiceEstimator
from audio_affect.listener import Listener
from audio_affect.whisper.adaptation import PART, SHIPPED_ADAPTERS
from audio_affect.whisper.model import MODEL, Recogniser, Whisper
from model_kit.adapters import AdapterWeights


def open_listener(
    recogniser: str | None, voice_weights: Path, device: str, cache: Path, threads: int
) -> Listener:
    # For the whole process: numpy's spare threads go on spinning after the voice's heads, and
    # halve the speed of the model that runs next.
    threadpool_limits(1, "blas")
    estimator, whisper = VoiceEstimator.load(voice_weights), partial(_open, device, cache, threads)
    other = other_whisper(recogniser)
    for_words = whisper(other) if other else None  # first, as its name may be mistaken
    own = recogniser and recogniser.endswith(".safetensors") and Path(recogniser).expanduser()
    adapters = None if other else AdapterWeights.load(own or SHIPPED_ADAPTERS, PART)
    return Listener(whisper(MODEL, adapters), estimator, whisper(language.MODEL), for_words)


def other_whisper(recogniser: str | None) -> str | None:
    """The hub name or folder that `recogniser` gives, unless it is ours or adapters for ours."""
    if not recogniser or recogniser == MODEL or recogniser.endswith(".safetensors"):
        return None
    return str(Path(recogniser).expanduser()) if recogniser.startswith("~") else recogniser


def _open(
    device: str, cache: Path, threads: int, model: str, adapters: AdapterWeights | None = None
) -> Recogniser:
    if device == "cpu":
        return Whisper(cache, threads, model, adapters)
    from audio_affect.whisper.batched import BatchedWhisper

    return BatchedWhisper(device, model, adapters)
