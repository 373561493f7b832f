"""Running Whisper: one encoder pass over a window sized to the clip, then greedy decoding."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import librosa
import numpy as np
from onnxruntime import InferenceSession
from scipy.special import log_softmax
from tokenizers import Tokenizer

from audio_affect.sound import RATE
from audio_affect.whisper import graphs
from model_kit.cache import converted
from model_kit.hub import model_file
from model_kit.sessions import open_session
from model_kit.tensors import Tensors, load_tensors

MODEL = "openai/whisper-base.en"

_FRAME = RATE // 50  # samples to one encoder frame
_FULL_WINDOW = 1500  # frames
_PADDING = 25  # frames
_TAIL_STRIDE = 2
_CACHE_NAMES = [f"{part}{number}" for number in range(graphs.LAYERS) for part in "kv"]


@dataclass(frozen=True)
class Encoding:
    voice_layers: np.ndarray  # [layer, frame, width], without the padding
    memory: np.ndarray


@dataclass(frozen=True)
class Transcript:
    text: str
    no_speech: float  # Whisper's own probability that nobody spoke
    log_probability: float  # the mean over tokens


class Whisper:
    def __init__(self, cache: Path, threads: int) -> None:
        weights = model_file(MODEL, "model.safetensors")

        def session(name: str, write: Callable[[Tensors, Path], None]) -> InferenceSession:
            identity = f"{MODEL} {graphs.VERSION}"
            path = converted(cache, name, identity, lambda to: write(load_tensors(weights)[0], to))
            return open_session(path, threads)

        self._encoder = session("speech-encoder", graphs.write_encoder)
        self._memory_reader = session("speech-memory", graphs.write_memory_reader)
        self._decoder = session("speech-decoder", graphs.write_decoder)
        self._tokenizer = Tokenizer.from_file(str(model_file(MODEL, "tokenizer.json")))
        self._config = json.loads(model_file(MODEL, "generation_config.json").read_bytes())
        self._mel_filters = librosa.filters.mel(sr=RATE, n_fft=400, n_mels=graphs.MELS)
        silence = self._encode_window(np.zeros(0, np.float32), _FULL_WINDOW).memory
        self._silence = self._memory_reader.run(None, {"memory": silence})

    def encode(self, clip: np.ndarray) -> Encoding:
        return self._encode_window(clip, len(clip) // _FRAME + _PADDING)

    def transcribe(self, encoding: Encoding) -> Transcript:
        frames = encoding.memory.shape[1]
        heard = self._memory_reader.run(None, {"memory": encoding.memory})
        feeds = {}
        for name, sound, silence in zip(_CACHE_NAMES, heard, self._silence, strict=True):
            # The decoder learned to stop at the silence that fills its 30 s, and repeats itself
            # without it. A sample of a stored silence does as well as encoding it every time.
            tail = silence[:, :, frames::_TAIL_STRIDE]
            feeds[f"audio_{name}"] = np.concatenate([sound, tail], axis=2)
            feeds[f"text_{name}"] = sound[:, :, :0]
        first = self._step(feeds, self._config["decoder_start_token_id"], 0)
        no_speech = np.exp(first[self._config["no_timestamps_token_id"] - 1])
        end = self._config["eos_token_id"]
        tokens, scores = [self._config["no_timestamps_token_id"]], []
        # Nobody says more than eight tokens a second.
        while tokens[-1] != end and len(tokens) < 8 + frames * 8 // 50:
            choices = self._step(feeds, tokens[-1], len(tokens))[: end + 1]
            tokens.append(int(choices.argmax()))
            scores.append(choices.max())
        text = self._tokenizer.decode(tokens[1:]).strip()
        return Transcript(text, float(no_speech), float(np.mean(scores)))

    def _encode_window(self, clip: np.ndarray, frames: int) -> Encoding:
        window = np.pad(clip, (0, frames * _FRAME - len(clip)))
        power = np.abs(librosa.stft(window, n_fft=400, hop_length=160, pad_mode="reflect")) ** 2
        # Not `@`: the threads of numpy's BLAS would go on spinning beside the encoder's.
        bands = np.einsum("mf,ft->mt", self._mel_filters, power[:, :-1])
        mel = np.log10(np.maximum(bands, 1e-10))
        mel = (np.maximum(mel, mel.max() - 8) + 4) / 4
        feeds = {"mel": mel[None], "positions": np.arange(frames)}
        *layers, memory = self._encoder.run(None, feeds)
        return Encoding(np.concatenate(layers)[:, : len(clip) // _FRAME], memory)

    def _step(self, feeds: dict[str, np.ndarray], token: int, position: int) -> np.ndarray:
        """Log probabilities of the next token. Advances the caches in `feeds`."""
        feeds |= {"token": np.array([[token]]), "position": np.array([position])}
        logits, *caches = self._decoder.run(None, feeds)
        feeds |= {f"text_{name}": cache for name, cache in zip(_CACHE_NAMES, caches, strict=True)}
        return np.asarray(log_softmax(logits[0, 0]))
