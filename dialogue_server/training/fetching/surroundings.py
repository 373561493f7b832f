"""Lay out the noises and the rooms that training adds to studio recordings."""

import random
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.signal import resample_poly

from audio_affect.sound import RATE, level
from dialogue_server.training.fetching.librispeech import split_readers, utterances
from dialogue_server.training.fetching.speech_folder import write_clip, write_manifest
from dialogue_server.training.voice.recordings import samples_of

BACKGROUNDS = "_background_noise_"
ROOM_LICENCE = "AIR_1_4/license.txt"
# The left channel, measured without the dummy head.
ROOMS = {
    "booth-100cm": "AIR_1_4/air_binaural_booth_1_0_2.mat",
    "office-100cm": "AIR_1_4/air_binaural_office_1_0_1.mat",
    "office-200cm": "AIR_1_4/air_binaural_office_1_0_2.mat",
    "office-300cm": "AIR_1_4/air_binaural_office_1_0_3.mat",
    "meeting-145cm": "AIR_1_4/air_binaural_meeting_1_0_1.mat",
    "meeting-280cm": "AIR_1_4/air_binaural_meeting_1_0_5.mat",
    "lecture-225cm": "AIR_1_4/air_binaural_lecture_1_0_1.mat",
    "lecture-400cm": "AIR_1_4/air_binaural_lecture_1_0_2.mat",
}

_LENGTH = 10 * RATE
_EXCERPT_STARTS = {  # in seconds
    "doing_the_dishes": (5, 23, 41, 59),
    "running_tap": (5, 23, 41),
    "exercise_bike": (5, 23, 41),
    "pink_noise": (5,),
    "white_noise": (5,),
}
_CROWD_SIZES = (4, 4, 6, 6, 8, 8)


def noise(files: list[Path], out: Path) -> None:
    commands, librispeech = files
    clips = {}
    # Readers outside the sample, so that training never hears the voices that test the ears.
    voices = [_talking(reader) for reader in split_readers(librispeech)[1]]
    for number, size in enumerate(_CROWD_SIZES, 1):
        crowd = random.Random(number).sample(voices, size)
        clips[f"babble-{number}"] = _at_peak(np.sum(crowd, axis=0))
    for name, starts in _EXCERPT_STARTS.items():
        samples = samples_of(commands / BACKGROUNDS / f"{name}.wav")
        for number, start in enumerate(starts, 1):
            clips[f"{name}-{number}"] = samples[start * RATE :][:_LENGTH]
    write_manifest([write_clip(name, samples, out) for name, samples in clips.items()], out)


def rooms(files: list[Path], out: Path) -> None:
    rows = []
    for name, member in ROOMS.items():
        measured = loadmat(files[0] / member, simplify_cells=True)
        response = _at_peak(resample_poly(measured["h_air"], RATE, int(measured["air_info"]["fs"])))
        # Begin 1 ms before the direct sound, or convolving would delay the speech.
        direct = int(np.argmax(np.abs(response) > 0.45))
        rows.append(write_clip(name, response[max(0, direct - RATE // 1000) :], out))
    (files[0] / ROOM_LICENCE).rename(out / "LICENSE.txt")
    write_manifest(rows, out)


def _talking(reader: Path) -> np.ndarray:
    """One voice, at the same level as any other."""
    samples = np.resize(np.concatenate([samples_of(c) for c in utterances(reader)[:5]]), _LENGTH)
    return samples / level(samples)


def _at_peak(samples: np.ndarray) -> np.ndarray:
    return np.asarray(0.9 * samples / np.abs(samples).max())
