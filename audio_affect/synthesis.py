"""A voice, for robots that have none and for the simulated person."""

import json
import math
import textwrap
from contextlib import suppress

import av
from piper import PiperConfig, PiperVoice, SynthesisConfig

from audio_affect.pcm import as_wav, pcm_frame
from audio_affect.sound import AudioTooLongError
from model_kit.hub import model_file
from model_kit.sessions import open_session

VOICE_RATE = 24_000  # what OpenAI's clients play

_SLOWEST_STRETCH = 0.5  # of one atempo filter
MODEL = "rhasspy/piper-voices"
SPEAKER = "ljspeech"  # the server's
SPEAKERS = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
# In phonemes. Piper takes gigabytes for one long sentence, and a numeral has many to a character.
_LONGEST_BREATH, _LONGEST_TEXT = 200, 4000


class Synthesiser:
    def __init__(self, speaker: str = SPEAKER, threads: int = 0) -> None:
        name = SPEAKERS[speaker]
        config = PiperConfig.from_dict(json.loads(model_file(MODEL, f"{name}.json").read_bytes()))
        # Piper's own loader takes a thread for every core, and leaves them spinning.
        self._voice = PiperVoice(open_session(model_file(MODEL, name), threads), config)

    def wav(self, text: str, rate: float = 1.0, noise: float = 0.0) -> bytes:
        """Without `noise`, the same text always sounds the same, which a study needs."""
        return as_wav(self._plain(_literal(text), rate, noise), self._voice.config.sample_rate)

    def pcm(self, text: str, rate: float = 1.0, pitch: float = 1.0, volume: float = 1.0) -> bytes:
        """16 bits at `VOICE_RATE`, in multiples of the ordinary voice.

        The sound is stretched afterwards: Piper has no pitch, and asked for 12 % more speed it
        gives as little as 2 %.
        """
        if not (plain := b"".join(self._plain(part, 1.0, 0.0) for part in self._breaths(text))):
            return b""
        frame = pcm_frame(plain, self._voice.config.sample_rate)
        tempo = rate / pitch
        tempos = [tempo] if tempo >= _SLOWEST_STRETCH else [math.sqrt(tempo)] * 2
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_abuffer(format="s16", layout="mono", sample_rate=frame.sample_rate),
            *(graph.add("atempo", str(step)) for step in tempos),
            graph.add("asetrate", str(round(frame.sample_rate * pitch))),
            graph.add("volume", str(volume)),
            graph.add("aformat", f"sample_fmts=s16:sample_rates={VOICE_RATE}"),
            graph.add("abuffersink"),
        ).configure()
        graph.push(frame)
        graph.push(None)
        pieces = []
        with suppress(av.EOFError):
            while isinstance(piece := graph.pull(), av.AudioFrame):
                pieces.append(piece.to_ndarray().tobytes())
        return b"".join(pieces)

    def _breaths(self, text: str) -> list[str]:
        sentences = ["".join(sentence) for sentence in self._voice.phonemize(_literal(text))]
        if sum(map(len, sentences)) > _LONGEST_TEXT:
            raise AudioTooLongError(f"The text has over {_LONGEST_TEXT:,} sounds: say it in parts.")
        return [
            f"[[{part}]]" for each in sentences for part in textwrap.wrap(each, _LONGEST_BREATH)
        ]

    def _plain(self, words: str, rate: float, noise: float) -> bytes:
        config = SynthesisConfig(length_scale=1 / rate, noise_scale=noise, noise_w_scale=noise)
        return b"".join(part.audio_int16_bytes for part in self._voice.synthesize(words, config))


def _literal(text: str) -> str:
    return text.replace("[", " ").replace("]", " ")  # Piper reads [[ ]] as phonemes
