"""Mono 16-bit PCM at any rate."""

import io
import wave

import av
import numpy as np

from audio_affect.sound import RATE


def as_wav(pcm: bytes, rate: int) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, rate, 0, "NONE", ""))
        wav.writeframes(pcm)
    return file.getvalue()


def pcm_frame(pcm: bytes, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], "s16", "mono")
    frame.sample_rate = rate
    return frame


class Resampler:
    """Brings a live stream to the models' rate. It may be cut anywhere, even in mid-sample."""

    def __init__(self, rate: int) -> None:
        self._rate, self._odd = rate, b""
        self._resampler = av.AudioResampler("s16", "mono", RATE)

    def feed(self, pcm: bytes) -> bytes:
        pcm = self._odd + pcm
        whole = len(pcm) - len(pcm) % 2
        self._odd = pcm[whole:]
        frames = self._resampler.resample(pcm_frame(pcm[:whole], self._rate)) if whole else []
        return b"".join(frame.to_ndarray().tobytes() for frame in frames)
