"""A voice, for robots that have none and for the simulated person."""

import io
import wave

from piper import PiperVoice, SynthesisConfig

from model_kit.hub import model_file

_MODEL = "rhasspy/piper-voices"
SPEAKERS = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}


class Synthesiser:
    def __init__(self, speaker: str = "ljspeech") -> None:
        name = SPEAKERS[speaker]
        self._voice = PiperVoice.load(model_file(_MODEL, name), model_file(_MODEL, f"{name}.json"))

    def wav(self, text: str, rate: float = 1.0, noise: float = 0.0) -> bytes:
        """Without `noise`, the same text always sounds the same, which a study needs."""
        config = SynthesisConfig(length_scale=1 / rate, noise_scale=noise, noise_w_scale=noise)
        plain = text.replace("[", " ").replace("]", " ")  # Piper reads [[ ]] as phonemes
        file = io.BytesIO()
        with wave.open(file, "wb") as wav:
            wav.setparams((1, 2, self._voice.config.sample_rate, 0, "NONE", ""))
            for sentence in self._voice.synthesize(plain, config):
                wav.writeframes(sentence.audio_int16_bytes)
        return file.getvalue()
