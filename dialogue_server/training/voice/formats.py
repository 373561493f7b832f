"""The same recordings, saved as people save them, against the clean files."""

import io
import random
import re
from typing import Any, NamedTuple

import av
import numpy as np
from scipy.signal import resample_poly

from audio_affect.listener import Hearing, Listener
from audio_affect.sound import RATE, decode
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.listening import hear_stranger
from dialogue_server.training.voice.recordings import Recording, samples_of

_CLIPS = 40


class Format(NamedTuple):
    container: str
    codec: str
    rate: int
    gains: tuple[float, ...] = (1,)  # one for each channel


FORMATS = {
    "stereo": Format("wav", "pcm_s16le", 44100, (1, 1)),
    "one channel of two": Format("wav", "pcm_s16le", 44100, (0, 1)),
    "four channels": Format("wav", "pcm_s16le", 48000, (1, 0.8, 0.6, 0.5)),
    "8 kHz µ-law": Format("wav", "pcm_mulaw", 8000),
    "24-bit": Format("wav", "pcm_s24le", 48000),
    "float": Format("wav", "pcm_f32le", 48000),
    "FLAC": Format("flac", "flac", 44100),
    "MP3": Format("mp3", "libmp3lame", 44100),
    "Ogg": Format("ogg", "libopus", 48000),
    "M4A": Format("ipod", "aac", 44100),
    "WebM": Format("webm", "libopus", 48000),
    "20 dB quieter": Format("wav", "pcm_s16le", RATE, (0.1,)),
}
_LAYOUTS = {1: "mono", 2: "stereo", 4: "quad"}


def saved(samples: np.ndarray, kind: Format) -> io.BytesIO:
    """At full scale, times each channel's gain."""
    resampled = resample_poly(samples, kind.rate, RATE)
    channels = np.outer(kind.gains, 0.98 * resampled / np.abs(resampled).max()).astype(np.float32)
    file, layout = io.BytesIO(), _LAYOUTS[len(channels)]
    with av.open(file, "w", format=kind.container) as output:
        stream: Any = output.add_stream(kind.codec, rate=kind.rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
        # With a time, the file records the encoder's delay, as a recorder's files do.
        frame.sample_rate, frame.pts = kind.rate, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    return io.BytesIO(file.getvalue())


def score(listener: Listener, clips: list[Recording]) -> Figures:
    english = [clip for clip in clips if clip.corpus != "emodb"]
    pairs: dict[str, list[tuple[Hearing, Hearing]]] = {name: [] for name in FORMATS}
    for clip in random.Random(0).sample(english, min(_CLIPS, len(english))):
        samples = samples_of(clip.path)
        if (clean := hear_stranger(listener, clip, samples)).voice:
            for name, kind in FORMATS.items():
                pairs[name].append(
                    (clean, hear_stranger(listener, clip, decode(saved(samples, kind))))
                )
    return {name: _differences(found) for name, found in pairs.items() if found}


def _differences(pairs: list[tuple[Hearing, Hearing]]) -> Figures:
    """A clip's move is that of the axis that moves more."""
    moves = [
        max(abs(a.voice.valence - b.voice.valence), abs(a.voice.arousal - b.voice.arousal))
        for a, b in pairs
        if a.voice and b.voice
    ]
    found: Figures = {"clips": len(pairs), "with_words": len(moves)}
    found["same_words"] = sum(_bare(a.words) == _bare(b.words) for a, b in pairs)
    return found | ({"mean_move": np.mean(moves), "largest_move": max(moves)} if moves else {})


def _bare(words: str) -> list[str]:
    return re.findall(r"\w+", words.casefold())
