"""How often the bridge takes one speaker for two, and two for one, by pitch alone.

python -m benchmarks.voice_change CORPUS_FOLDER [OCTAVES ...]
"""

import csv
import random
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from audio_affect.clips import speech_clips
from audio_affect.features import voice_features
from audio_affect.sound import RATE, decode
from robot_bridge.profiles.schema import load_profile
from robot_bridge.visitors.voices import Voices

_TURNS, _CLIPS_EACH, _CONVERSATIONS = 6, 12, 5000


def pitch_of(path: Path) -> float | None:
    with path.open("rb") as file:
        clip = next(iter(speech_clips(decode(file))), None)
    if not clip:
        return None
    no_layers = np.zeros((1, len(clip.samples) // (RATE // 50), 1), np.float32)
    return voice_features(clip, no_layers).register.pitch_hz


def main(folder: Path, limits: list[float]) -> None:
    """A conversation is one speaker's clips, in whatever emotions they come."""
    rng, paths, sexes = random.Random(0), defaultdict(list), {}
    with (folder / "manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            paths[row["speaker"]].append(folder / row["path"])
            sexes[row["speaker"]] = row["sex"]
    pitches = {
        speaker: [pitch_of(path) for path in rng.sample(own, min(len(own), _CLIPS_EACH))]
        for speaker, own in paths.items()
        if len(own) >= _TURNS
    }
    if len(pitches) < 2:
        sys.exit(f"This needs two speakers with {_TURNS} clips each.")
    for octaves in limits:
        doubted = defaultdict(list)
        for _ in range(_CONVERSATIONS):
            speaker, other = rng.sample(sorted(pitches), 2)
            first, *later = rng.sample(pitches[speaker], _TURNS)
            voices, stranger = Voices(octaves), rng.choice(pitches[other])
            voices.learn(first)
            for pitch in later:
                doubted["the same speaker"].append(voices.differs(pitch))
                kind = "the same sex" if sexes[other] == sexes[speaker] else "the other sex"
                doubted[f"another of {kind}"].append(voices.differs(stranger))
                voices.learn(pitch)
        rates = (f"{np.mean(doubts):.1%} for {who}" for who, doubts in sorted(doubted.items()))
        print(f"{len(pitches)} speakers, {octaves} octaves. Turns doubted:", ", ".join(rates))


if __name__ == "__main__":
    given = [float(octaves) for octaves in sys.argv[2:]]
    main(Path(sys.argv[1]), given or [load_profile("default")["voice_octaves"]])
