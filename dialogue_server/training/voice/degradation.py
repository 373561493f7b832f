"""Studio recordings made to sound as they would through a robot's microphones."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np
from scipy.signal import butter, fftconvolve, lfilter, sosfilt

from audio_affect.clips import speech_clips
from audio_affect.sound import RATE, from_pcm, level, to_pcm
from dialogue_server.training.voice.recordings import manifest, samples_of

Random = np.random.Generator
Condition = Callable[[np.ndarray, Random], np.ndarray]

CLEAN, ROUGH, ROOM, SHORT, NEAR = "clean", "rough", "room", "short", "near"
# Pitch and formants times so much. Each makes another person of a speaker, in any usual room.
VOICES = {"deep": 0.88, "own": 1.0, "light": 1.12}
ROOM_SNR_DB = 10
_TELEPHONE = (300, 3400)  # Hz
_SENTENCE = 3 * RATE  # samples


class Degrader:
    """Every third room position and noise is kept from training, for `room`."""

    def __init__(self, data: Path) -> None:
        rooms, noises = (
            [samples_of(row["path"]) for row in manifest(data, name)] for name in ("rir", "noise")
        )
        self._test_rooms, self._test_noises = rooms[1::3], noises[1::3]
        self._rooms, self._noises = rooms[::3] + rooms[2::3], noises[::3] + noises[2::3]
        self.conditions: dict[str, Condition] = {
            CLEAN: lambda samples, _: samples,
            ROUGH: self._rough,
            ROOM: self._room,
            NEAR: self._near,
            "higher": lambda samples, _: shifted(samples, 1.25),
            "telephone": lambda samples, _: narrowed(samples, *_TELEPHONE),
            "quieter": lambda samples, _: from_pcm(to_pcm(samples / 10)),
            "louder": lambda samples, _: samples * 10,
            "clipped": lambda samples, _: from_pcm(to_pcm(samples * 10)),
            SHORT: lambda samples, rng: _excerpt(samples, 0.5, rng),
            **{name: partial(self._indoors, factor) for name, factor in VOICES.items()},
        }

    def _room(self, samples: np.ndarray, rng: Random) -> np.ndarray:
        samples = in_room(_spoken_part(samples), _pick(self._test_rooms, rng))
        noise = fan(len(samples), rng) if rng.random() < 0.25 else _pick(self._test_noises, rng)
        return with_noise(samples, noise, ROOM_SNR_DB, rng)

    def _near(self, samples: np.ndarray, rng: Random) -> np.ndarray:
        """Milder than `_rough`, and mostly the robot's own fans, so that every word is left."""
        samples = shifted(np.pad(samples, RATE // 10), rng.uniform(0.92, 1.1))
        if rng.random() < 0.4:
            room = _pick(self._rooms, rng) if rng.random() < 0.6 else invented_room(rng)
            samples = in_room(samples, room)
        noise = fan(len(samples), rng) if rng.random() < 0.6 else _pick(self._noises, rng)
        samples = with_noise(samples, noise, rng.uniform(8, 35), rng)
        if rng.random() < 0.25:
            return narrowed(samples, rng.uniform(50, 350), rng.uniform(3300, 6000))
        return _tilted(samples, rng) if rng.random() < 0.4 else samples

    def _indoors(self, factor: float, samples: np.ndarray, rng: Random) -> np.ndarray:
        samples = _spoken_part(samples)[:_SENTENCE]
        samples = samples if factor == 1 else shifted(samples, factor)
        if rng.random() < 0.3:
            room = _pick(self._rooms, rng) if rng.random() < 0.6 else invented_room(rng)
            samples = in_room(samples, room)
        samples = _tilted(samples, rng) if rng.random() < 0.3 else samples
        noise = fan(len(samples), rng) if rng.random() < 0.75 else _pick(self._noises, rng)
        return with_noise(samples, noise, rng.uniform(10, 40), rng)

    def _rough(self, samples: np.ndarray, rng: Random) -> np.ndarray:
        """A draw of everything that training goes through."""
        samples = _spoken_part(samples)
        if rng.random() < 0.06:
            samples = _excerpt(samples, rng.uniform(0.35, 1), rng)
        if rng.random() < 0.4:
            samples = shifted(samples, rng.uniform(0.88, 1.35))
        if rng.random() < 0.8:
            room = _pick(self._rooms, rng) if rng.random() < 0.6 else invented_room(rng)
            samples = in_room(samples, room)
        if rng.random() < 0.85:
            noise = fan(len(samples), rng) if rng.random() < 0.25 else _pick(self._noises, rng)
            noise = _tilted(noise, rng) if rng.random() < 0.5 else noise
            samples = with_noise(samples, noise, rng.triangular(3, 10, 28), rng)
        if rng.random() < 0.15:
            samples = narrowed(samples, rng.uniform(50, 350), rng.uniform(3300, 4500))
        elif rng.random() < 0.2:
            samples = _tilted(samples, rng)
        # Levelling undoes a gain, but not the rounding of a quiet clip or the clipping of a loud.
        peak = 10 ** rng.uniform(-2.3, 0) if rng.random() < 0.92 else rng.uniform(1, 8)
        return from_pcm(to_pcm(samples * peak / (np.abs(samples).max() + 1e-9)))


def fan(length: int, rng: Random) -> np.ndarray:
    """A rumble that falls away into hiss, and the whine of the blades."""
    rumble = lfilter([1], [1, -rng.uniform(0.6, 0.98)], rng.normal(size=length))
    phase = 2 * np.pi * rng.uniform(80, 400) * np.arange(length) / RATE
    whine = sum(rng.uniform(0, 0.4) * np.sin(harmonic * phase) for harmonic in range(1, 5))
    return np.asarray(rumble / level(rumble) + whine, np.float32)


def shifted(samples: np.ndarray, factor: float) -> np.ndarray:
    """Pitch and formants times `factor` at the same pace, as from a shorter vocal tract."""
    rate, graph = round(RATE * factor, -2), av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(sample_rate=int(rate), format="flt", layout="mono"),
        graph.add("aresample", str(RATE)),
        graph.add("atempo", str(RATE / rate)),
        graph.add("abuffersink"),
    ).configure()
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
    frame.sample_rate = int(rate)
    graph.push(frame)
    graph.push(None)
    pieces = []
    try:
        while True:
            pieces.append(graph.pull().to_ndarray()[0])
    except EOFError:
        return np.concatenate(pieces)


def narrowed(samples: np.ndarray, low: float, high: float) -> np.ndarray:
    bass_cut = butter(2, low, "highpass", fs=RATE, output="sos")
    treble_cut = butter(16, high, fs=RATE, output="sos")
    return np.asarray(sosfilt(np.vstack([bass_cut, treble_cut]), samples), np.float32)


def _spoken_part(samples: np.ndarray) -> np.ndarray:
    """So that long silences do not flatter the ratio of speech to noise."""
    clips = speech_clips(samples)
    return np.concatenate([clip.samples / clip.gain for clip in clips]) if clips else samples


def _excerpt(samples: np.ndarray, seconds: float, rng: Random) -> np.ndarray:
    """From around the loudest moment, with a silence before it."""
    length = int(seconds * RATE)
    start = max(int(np.abs(samples).argmax() - rng.uniform(0.2, 0.8) * length), 0)
    return np.pad(samples[start : start + length], RATE // 10)


def invented_room(rng: Random) -> np.ndarray:
    seconds = rng.uniform(0.15, 0.9)
    time = np.arange(int(seconds * RATE)) / RATE
    tail = _tilted(rng.normal(size=len(time)), rng) * 1000 ** (-time / seconds)
    tail *= 10 ** (rng.uniform(-10, 5) / 20) / np.linalg.norm(tail)
    return np.concatenate([[1], np.zeros(rng.integers(16, 160)), tail])


def in_room(samples: np.ndarray, room: np.ndarray) -> np.ndarray:
    return np.asarray(fftconvolve(samples, room)[: len(samples) + RATE // 10])


def with_noise(samples: np.ndarray, noise: np.ndarray, snr_db: float, rng: Random) -> np.ndarray:
    noise = np.resize(np.roll(noise, rng.integers(len(noise))), len(samples))
    gain = level(samples) / (level(noise) + 1e-6) / 10 ** (snr_db / 20)
    return np.asarray(samples + gain * noise, np.float32)


def _tilted(samples: np.ndarray, rng: Random) -> np.ndarray:
    return np.asarray(lfilter([1], [1, -rng.uniform(-0.6, 0.8)], samples))


def _pick(sounds: list[np.ndarray], rng: Random) -> np.ndarray:
    return sounds[rng.integers(len(sounds))]
