"""A voice, for robots that have none and for the simulated person."""

import json
import math
import re
import textwrap
from contextlib import suppress
from pathlib import Path

import av
from piper import PhonemeType, PiperConfig, PiperVoice, SynthesisConfig

from audio_affect.pcm import as_wav, pcm_frame
from audio_affect.sound import AudioTooLongError
from model_kit.errors import SetupError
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
_FULL_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")
# In phonemes. Piper takes gigabytes for one long sentence, and a numeral has many to a character.
_LONGEST_BREATH, _LONGEST_TEXT = 200, 4000


class Synthesiser:
    def __init__(self, voice: str | None = None, threads: int = 0) -> None:
        """`voice` is one of `SPEAKERS`, any of Piper's by its full name, or an .onnx file."""
        model, description = _files_of(voice or SPEAKER)
        try:
            config = PiperConfig.from_dict(json.loads(description.read_bytes()))
            # Piper's own loader takes a thread for every core, and leaves them spinning.
            self._voice = PiperVoice(open_session(model, threads), config)
        except Exception as error:  # ONNX Runtime's have no base of their own
            raise SetupError(
                f"{model} and {description.name} are not a Piper voice ({type(error).__name__}): "
                "download both again."
            ) from error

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
            *([graph.add("alimiter", "level=false:latency=true")] if volume > 1 else []),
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
        if self._voice.config.phoneme_type != PhonemeType.ESPEAK:  # the rest read no phonemes
            return textwrap.wrap(_literal(text), _LONGEST_BREATH)
        return [
            f"[[{part}]]" for each in sentences for part in textwrap.wrap(each, _LONGEST_BREATH)
        ]

    def _plain(self, words: str, rate: float, noise: float) -> bytes:
        config = SynthesisConfig(length_scale=1 / rate, noise_scale=noise, noise_w_scale=noise)
        return b"".join(part.audio_int16_bytes for part in self._voice.synthesize(words, config))


def hub_files(voice: str | None) -> list[tuple[str, str]]:
    """Each model and file that it needs from the hub: none, unless it is given by name."""
    if found := _FULL_NAME.fullmatch(voice or ""):
        name = "{2}/{1}/{3}/{4}/{0}.onnx".format(found[0], *found.groups())
    elif not (name := SPEAKERS.get(voice or SPEAKER, "")):
        return []
    return [(MODEL, name), (MODEL, f"{name}.json")]


def _files_of(voice: str) -> list[Path]:
    if named := hub_files(voice):
        try:
            return [model_file(*file) for file in named]
        except SetupError as error:
            if voice in SPEAKERS:
                raise
            raise SetupError(f"Check that {MODEL} has the voice {voice}. {error}") from error
    model = Path(voice.removesuffix(".json")).expanduser()
    if not model.is_file():
        raise SetupError(
            f"--voice {voice} is no file, nor a name such as en_GB-cori-high: give one of {MODEL}, "
            "or the path of an .onnx file."
        )
    if not (description := model.with_name(f"{model.name}.json")).is_file():
        raise SetupError(f"{description} is missing: a Piper voice needs it beside its model.")
    return [model, description]


def _literal(text: str) -> str:
    return text.replace("[", " ").replace("]", " ")  # Piper reads [[ ]] as phonemes
