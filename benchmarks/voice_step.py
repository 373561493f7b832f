"""What voice affect adds to a spoken turn: its features, the heads and fusion, but not Whisper."""

import statistics
from unittest.mock import patch

import numpy as np

from audio_affect import listener
from audio_affect.estimator import VoiceEstimator
from audio_affect.sound import RATE
from benchmarks.causal_step import Stopwatch
from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.affect.estimates import Estimate
from dialogue_server.conversation.engine import voice_affect
from dialogue_server.models import load_fusion, load_listener
from dialogue_server.settings import Settings
from dialogue_server.training.voice.recordings import manifest, samples_of

_BANDS = ((0, 5), (5, 10), (10, 30))  # seconds


def main() -> None:
    settings, watch = Settings(), Stopwatch()
    ears, fuse = load_listener(settings), watch.around(load_fusion(settings).fuse)
    text = Estimate.of(dict.fromkeys(EMOTIONS, 1 / len(EMOTIONS)), 0, 0)
    clips = [samples_of(row["path"]) for row in manifest(settings.data, "librispeech-sample")]
    clips += [np.concatenate(clips[start : start + 3]) for start in range(0, 30, 3)]
    ears.hear(clips[0])  # to warm up
    with (
        patch.object(listener, "voice_features", watch.around(vars(listener)["voice_features"])),
        patch.object(VoiceEstimator, "estimate", watch.around(VoiceEstimator.estimate)),
    ):
        for low, high in _BANDS:
            times = []
            for samples in [clip for clip in clips if low < len(clip) / RATE <= high][:20]:
                watch.seconds = 0.0
                fuse(text, voice_affect(ears.hear(samples).voice))
                times.append(1000 * watch.seconds)
            print(
                f"Turns of {low} to {high} s, {len(times)} of them: "
                f"median {statistics.median(times):.0f} ms, most {max(times):.0f} ms"
            )


if __name__ == "__main__":
    main()
