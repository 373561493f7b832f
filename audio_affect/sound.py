"""Audio files and PCM as mono float32 samples at 16 kHz."""

import math
from collections.abc import Iterator
from typing import BinaryIO

import av
import numpy as np

RATE = 16_000

# Playlists and concat scripts are left out: they would make the decoder open other files.
_CONTAINERS = "wav,w64,aiff,caf,au,flac,mp3,ogg,mov,matroska,aac"
# Probing a file would otherwise decode its pictures too, at whatever size they claim.
_LOSSLESS, _LOSSY = ("pcm_", "flac", "alac"), ("adpcm_", "aac", "gsm", "mp3", "opus", "vorbis")
_CODECS = [
    name for name in av.codecs_available if name.removeprefix("lib").startswith(_LOSSLESS + _LOSSY)
]
_OPTIONS = {
    "format_whitelist": _CONTAINERS,
    "codec_whitelist": ",".join(_CODECS),
    "protocol_whitelist": "none",
}
_LOWEST_RATE, _HIGHEST_RATE, _MOST_CHANNELS = 4000, 384_000, 32
_LOSSLESS_PACKET_BYTES, _LOSSY_PACKET_BYTES, _FLAC_FRAMES = 2**20, 2**15, 32
_TAGS = (b"ID3", b"TAG", b"id3 ", b"LIST")  # which taggers append to a finished file
_OPPOSED = -0.5  # a correlation with the first channel
_FORMATS = "use WAV, FLAC, MP3, Ogg, M4A or WebM"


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
    except NotAudioError:
        raise
    except (av.FFmpegError, ValueError, OSError) as error:
        raise NotAudioError(f"The file is not audio that can be decoded: {_FORMATS}.") from error


def _decoded_pieces(file: BinaryIO) -> Iterator[np.ndarray]:
    # The tags are never read, so they may be in any encoding.
    options = _OPTIONS | ({"ignore_length": "1"} if _outruns_its_header(file) else {})
    with av.open(file, "r", container_options=options, metadata_errors="ignore") as container:
        if not container.streams.audio or not container.streams.audio[0].codec_context:
            raise ValueError("no audio stream")
        stream, resampler = container.streams.audio[0], av.AudioResampler("fltp", rate=RATE)
        codec, downmix = stream.codec_context.name, _Downmix()
        if codec not in _CODECS:
            raise ValueError(codec)
        for packet in container.demux(stream):
            _check_packet(bytes(packet), codec, container.format.name)
            for frame in packet.decode():
                assert isinstance(frame, av.AudioFrame)
                _check_frame(frame)
                yield from (downmix(part.to_ndarray()) for part in resampler.resample(frame))
        yield from (downmix(part.to_ndarray()) for part in resampler.resample(None))


def _outruns_its_header(file: BinaryIO) -> bool:
    """A voice that streams writes a WAV's header after its first chunk, and never corrects it."""
    if not file.seekable():
        return False
    start, header = file.tell(), file.read(12)
    file.seek(start + 8 + int.from_bytes(header[4:8], "little"))
    beyond = file.read(64)
    file.seek(start)
    is_wav = header[:4] + header[8:] == b"RIFFWAVE"
    return is_wav and len(beyond) == 64 and not beyond.lstrip(b"\0").startswith(_TAGS)


class _Downmix:
    """The channels' mean. One that is wired the wrong way round would cancel the others."""

    def __init__(self) -> None:
        self._products = np.zeros((1, 1))  # of each pair of channels, so far

    def __call__(self, channels: np.ndarray) -> np.ndarray:
        if len(channels) == 1:
            return np.asarray(channels[0])
        finite = np.nan_to_num(channels, posinf=0, neginf=0).astype(np.float64)
        self._products = self._products + finite @ finite.T
        energies = self._products.diagonal()
        opposed = self._products[0] < _OPPOSED * np.sqrt(energies[0] * energies)
        return np.asarray(np.where(opposed[:, None], -channels, channels).mean(0))


def _check_packet(packet: bytes, codec: str, container: str) -> None:
    """A packet is decoded whole, and a crafted one can hold hours."""
    most = _LOSSLESS_PACKET_BYTES if codec.startswith(_LOSSLESS) else _LOSSY_PACKET_BYTES
    # FLAC's own container is cut at each frame. In another, a packet may hold any number.
    wrapped = codec == "flac" and container != "flac"
    frames = packet.count(b"\xff\xf8") + packet.count(b"\xff\xf9") if wrapped else 1
    if len(packet) > most or frames > _FLAC_FRAMES:
        raise NotAudioError("The audio's packets are too large: save it again as WAV or FLAC.")


def _check_frame(frame: av.AudioFrame) -> None:
    rate, channels = frame.sample_rate, frame.layout.nb_channels
    if not _LOWEST_RATE <= rate <= _HIGHEST_RATE or channels > _MOST_CHANNELS:
        raise NotAudioError(
            f"The audio has a rate of {rate:,} Hz and {channels} channel(s). The limits are "
            f"{_LOWEST_RATE:,} to {_HIGHEST_RATE:,} Hz, and {_MOST_CHANNELS} channels."
        )


def from_pcm(pcm: bytes) -> np.ndarray:
    return np.frombuffer(pcm, "<i2").astype(np.float32) / 32768


def to_pcm(samples: np.ndarray) -> bytes:
    return bytes(np.clip(samples * 32768, -32768, 32767).astype("<i2").tobytes())


def level(samples: np.ndarray) -> float:
    """Root mean square."""
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))
