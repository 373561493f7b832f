"""Putting a listener together from its models."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from audio_affect.estimator import VoiceEstimator
from audio_affect.listener import Listener
from audio_affect.whisper.model import Whisper


def open_listener(
    recogniser: str | None, voice_weights: Path, device: str, cache: Path, threads: int
) -> Listener:
    # For the whole process: numpy's spare threads go on spinning after the voice's heads, and
    # halve the speed of the model that runs next.
    threadpool_limits(1, "blas")
    estimator = VoiceEstimator.load(voice_weights)
    if device == "cpu":
        return Listener(Whisper(cache, threads), estimator)
    from audio_affect.whisper.batched import BatchedWhisper

    return Listener(BatchedWhisper(device), estimator)
