"""Score the ears on speakers left out of training: `empathos evaluate voice`."""

import logging
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

from audio_affect.estimator import VOICE_EMOTIONS, VoiceEstimate
from audio_affect.listener import Listener
from dialogue_server.training.voice.recordings import (
    EMOTION_CORPORA,
    Recording,
    recordings,
    samples_of,
)

log = logging.getLogger(__name__)


def evaluate_voice(data: Path, listener: Listener, per_speaker: int) -> dict[str, object]:
    report: dict[str, object] = {}
    for corpus in EMOTION_CORPORA:
        chosen = recordings(data, corpus, "test", per_speaker)
        log.info("Listening to %d clips of %s", len(chosen), corpus)
        voices = [listener.hear(samples_of(recording.path)).voice for recording in chosen]
        heard = [(r, voice) for r, voice in zip(chosen, voices, strict=True) if voice]
        counts = {"clips": len(chosen), "no_words_heard": len(chosen) - len(heard)}
        report[corpus] = counts | (_scores(heard) if heard else {})
    return report


def _scores(heard: list[tuple[Recording, VoiceEstimate]]) -> dict[str, object]:
    hits: dict[str, list[bool]] = defaultdict(list)
    arousals: dict[tuple[str, str], list[float]] = defaultdict(list)
    for recording, voice in heard:
        likeliest = max(VOICE_EMOTIONS, key=voice.emotions.__getitem__)
        hits[recording.emotion].append(likeliest == recording.emotion)
        arousals[recording.speaker, recording.emotion].append(voice.arousal)
    speakers = {s for s, _ in arousals if (s, "angry") in arousals and (s, "sad") in arousals}
    ordered = sum(fmean(arousals[s, "angry"]) > fmean(arousals[s, "sad"]) for s in speakers)
    targets = np.array([recording.place for recording, _ in heard])

    def correlation(axis: int, values: list[float]) -> float:
        return round(float(np.corrcoef(targets[:, axis], values)[0, 1]), 2)

    return {
        "unweighted_accuracy": round(fmean(fmean(found) for found in hits.values()), 3),
        "valence_correlation": correlation(0, [voice.valence for _, voice in heard]),
        "arousal_correlation": correlation(1, [voice.arousal for _, voice in heard]),
        "speakers_with_anger_above_sadness": ordered,
        "speakers": len(speakers),
    }
