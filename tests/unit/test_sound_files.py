"""Recordings that are sound but oddly saved give the same samples as a clean one."""

import io
import wave

import pytest
from talk import vowel

from audio_affect.sound import RATE, decode, from_pcm, to_pcm

PCM = to_pcm(vowel(3))


def wav(pcm, channels=1):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((channels, 2, RATE, 0, "NONE", ""))
        writer.writeframes(pcm)
    return file.getvalue()


def stereo(gain):
    return wav(to_pcm((from_pcm(PCM)[:, None] * [1, gain]).ravel()), 2)


@pytest.mark.parametrize(
    "content",
    [wav(PCM[:6400]) + PCM[6400:], wav(PCM) + b"ID3" + bytes(5000), stereo(1), stereo(-1)],
    ids=["streamed", "tagged", "stereo", "inverted"],
)
def test_all_of_it_is_heard(content):
    assert decode(io.BytesIO(content)) == pytest.approx(from_pcm(PCM), abs=1e-4)
