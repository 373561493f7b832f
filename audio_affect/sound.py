"""Audio files and PCM as mono float32 samples at 16 kHz."""

import math
from collections.abc import Iterator
from typing import BinaryIO

import av
import numpy as np

RATE = 16_000

# Playlists and concat scripts are left out: they would make the decoder open other files.
_CONTAINERS = "wav,w64,aiff,caf,au,flac,mp3,ogg,mov,matroska,aac"


class NotAudioError(ValueError):
    pass


class AudioTooLongError(ValueError):
    pass


def decode(file: BinaryIO, max_seconds: float = math.inf) -> np.ndarray:
    pieces, length = [np.zeros(0, np.float32)], 0
    for piece in decoded_pieces(file):
        pieces.append(piece)
        length += len(piece)
        if length > max_seconds * RATE:
            raise AudioTooLongError(f"The audio is longer than the limit of {max_seconds:g} s.")
    return np.concatenate(pieces)


def decoded_pieces(file: BinaryIO) -> Iterator[np.ndarray]:
    """A few milliseconds at a time, so that length costs no memory."""
    try:
        for piece in _decoded_pieces(file):
            yield np.nan_to_num(piece, posinf=0, neginf=0)
    except (av.FFmpegError, ValueError, OSError) as error:
        raise NotAudioError(
            "The file is not audio that can be decoded: use WAV, FLAC, MP3, Ogg, M4A or WebM."
        ) from error


def _decoded_pieces(file: BinaryIO) -> Iterator[np.ndarray]:
    with av.open(file, "r", options={"format_whitelist": _CONTAINERS}) as container:
        if not container.streams.audio:
            raise ValueError("no audio stream")
        resampler = av.AudioResampler("fltp", rate=RATE)
        for frame in container.decode(audio=0):
            yield from (part.to_ndarray().mean(0) for part in resampler.resample(frame))
        yield from (part.to_ndarray().mean(0) for part in resampler.resample(None))


def from_pcm(pcm: bytes) -> np.ndarray:
    return np.frombuffer(pcm, "<i2").astype(np.float32) / 32768


def to_pcm(samples: np.ndarray) -> bytes:
    return bytes(np.clip(samples * 32768, -32768, 32767).astype("<i2").tobytes())


def level(samples: np.ndarray) -> float:
    """Root mean square."""
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))
