"""Running Whisper: one encoder pass over a window sized to the clip, then greedy decoding."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession
from scipy.special import log_softmax, logsumexp
from tokenizers import Tokenizer

from audio_affect.whisper import graphs
from audio_affect.whisper.captions import MARKS, has_spoken_word
from audio_affect.whisper.spectrogram import FRAME, log_mel
from model_kit.cache import converted
from model_kit.hub import model_file
from model_kit.jobs import give_way
from model_kit.sessions import open_session
from model_kit.tensors import Tensors, load_tensors

MODEL = "openai/whisper-base.en"
FULL_WINDOW = 1500  # frames
PADDING = 25  # frames

_TAIL_STRIDE = 2
_CACHE_NAMES = [f"{part}{number}" for number in range(graphs.LAYERS) for part in "kv"]

_MOST_GUESSED = 24  # tokens to a pass
# A sentence's end, a comma, and a breaking off.
_PUNCTUATION = ((".", "?", "!", '."'), (",",), ("...", "-", "--"))

# From tokens and the first one's position, the log probabilities after each. Whatever lay from
# that position on is forgotten. A decoder that gains nothing by more may read only the first.
Step = Callable[[list[int], int], np.ndarray]


@dataclass(frozen=True)
class Encoding:
    voice_layers: np.ndarray  # [layer, frame, width], without the padding
    memory: np.ndarray  # [1, frame, width]


@dataclass(frozen=True)
class Transcript:
    text: str
    no_speech: float  # Whisper's own probability that nobody spoke
    log_probability: float  # the mean over tokens
    tokens: tuple[int, ...] = ()
    # Log probabilities: each kind of punctuation, the end of the text, and that word itself.
    after_last_word: tuple[float, ...] = ()


def silent_tail(frames: int) -> slice:
    """The frames of an encoded silence that the decoder hears after a window of `frames`.

    It learned to stop at the silence that fills its 30 s, and repeats itself without it. A sample
    of a stored silence does as well as encoding it every time.
    """
    return slice(frames, FULL_WINDOW, _TAIL_STRIDE)


def token_limit(frames: int) -> int:
    """Nobody says more than eight tokens a second."""
    return 8 + frames * 8 // 50


def _rows_along(
    step: Step, opening: list[int], tokens: list[int], guess: Sequence[int]
) -> Iterator[np.ndarray]:
    """The log probabilities after each token of the `opening`, and of `tokens` as they grow."""
    position = 0
    while True:
        give_way()
        fed = [*(opening + tokens)[position:], *_going_on(tokens, guess)[:_MOST_GUESSED]]
        for token, row in zip(fed, step(fed, position), strict=False):
            if token != (opening + tokens)[position]:
                break
            yield row
            position += 1


def _going_on(tokens: list[int], guess: Sequence[int]) -> Sequence[int]:
    """What follows in `guess`, from the nearest position where it has the last of `tokens`."""
    if not tokens:
        return guess[:-1]
    matches = [after for after, token in enumerate(guess, 1) if token == tokens[-1]]
    return guess[min(matches, key=lambda after: abs(after - len(tokens))) : -1] if matches else ()


class Recogniser(ABC):
    """The windowing and the decoding rules, whichever library runs the network."""

    def __init__(self, model: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
        self._config = json.loads(model_file(model, "generation_config.json").read_bytes())
        kinds = [[*map(self._tokenizer.token_to_id, marks)] for marks in _PUNCTUATION]
        self._endings = [*kinds, [self._config["eos_token_id"]]]
        vocabulary = self._tokenizer.get_vocab(with_added_tokens=False).items()
        self._non_speech = [token for text, token in vocabulary if {*MARKS} & {*text}]

    def encode(self, clip: np.ndarray) -> Encoding:
        give_way()
        frames = len(clip) // FRAME
        layers, memory = self._encode(log_mel(clip, frames + PADDING))
        return Encoding(layers[:, :frames], memory)

    def transcribe(self, encoding: Encoding, guess: Sequence[int] = ()) -> Transcript:
        """A `guess` at the tokens saves passes as far as it is right, and changes nothing."""
        end, limit = self._config["eos_token_id"], token_limit(encoding.memory.shape[1])
        opening = [self._config[f"{name}_token_id"] for name in ("decoder_start", "no_timestamps")]
        tokens, scores, ending = list[int](), list[float](), [0.0] * (len(self._endings) + 1)
        with self.decoder(encoding.memory) as step:
            rows = _rows_along(step, opening, tokens, guess)
            no_speech = np.exp(next(rows)[opening[-1] - 1])
            while tokens[-1:] != [end] and len(tokens) + 1 < limit:
                choices = next(rows)[: end + 1]
                if any(map(str.isalnum, self._tokenizer.decode(tokens[-1:]))):
                    ending = [*(logsumexp(choices[kind]) for kind in self._endings), scores[-1]]
                best = int(choices.argmax())
                if best in self._non_speech and has_spoken_word(self._tokenizer.decode(tokens)):
                    choices = choices.copy()
                    choices[self._non_speech] = -np.inf
                    best = int(choices.argmax())
                tokens.append(best)
                scores.append(choices[tokens[-1]])
        text = self._tokenizer.decode(tokens).strip()
        mean = float(np.mean(scores))
        return Transcript(text, float(no_speech), mean, tuple(tokens), tuple(map(float, ending)))

    @abstractmethod
    def decoder(self, memory: np.ndarray) -> AbstractContextManager[Step]:
        """A decoder that hears `memory` and then its silent tail."""

    @abstractmethod
    def _encode(self, mel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The voice layers and the memory."""

    def _encode_silence(self) -> np.ndarray:
        return self._encode(log_mel(np.zeros(0, np.float32), FULL_WINDOW))[1]


class Whisper(Recogniser):
    """The CPU path, on ONNX Runtime."""

    def __init__(self, cache: Path, threads: int) -> None:
        weights = model_file(MODEL, "model.safetensors")
        super().__init__(MODEL)

        identity = f"{MODEL} {graphs.VERSION}"

        def session(name: str, write: Callable[[Tensors, Path], None]) -> InferenceSession:
            path = converted(cache, name, identity, lambda to: write(load_tensors(weights)[0], to))
            return open_session(path, threads)

        self._encoder = session("speech-encoder", graphs.write_encoder)
        self._memory_reader = session("speech-memory", graphs.write_memory_reader)
        self._decoder = session("speech-decoder", graphs.write_decoder)
        silence = converted(cache, "speech-silence", identity, self._write_silence, ".npy")
        self._silence = self._memory_reader.run(None, {"memory": np.load(silence)})

    def _write_silence(self, path: Path) -> None:
        with path.open("wb") as file:
            np.save(file, self._encode_silence())

    @contextmanager
    def decoder(self, memory: np.ndarray) -> Iterator[Step]:
        heard, tail = self._memory_reader.run(None, {"memory": memory}), silent_tail(len(memory[0]))
        feeds = {}
        for name, sound, silence in zip(_CACHE_NAMES, heard, self._silence, strict=True):
            feeds[f"audio_{name}"] = np.concatenate([sound, silence[:, :, tail]], axis=2)
            feeds[f"text_{name}"] = sound[:, :, :0]
        yield partial(self._step, feeds)

    def _encode(self, mel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        feeds = {"mel": mel[None], "positions": np.arange(mel.shape[1] // 2)}
        *layers, memory = self._encoder.run(None, feeds)
        return np.concatenate(layers), memory

    def _step(self, feeds: dict[str, np.ndarray], tokens: list[int], position: int) -> np.ndarray:
        """Advances the caches in `feeds`."""
        feeds |= {"tokens": np.array([tokens]), "positions": position + np.arange(len(tokens))}
        feeds |= {f"text_{name}": feeds[f"text_{name}"][:, :, :position] for name in _CACHE_NAMES}
        logits, *caches = self._decoder.run(None, feeds)
        feeds |= {f"text_{name}": cache for name, cache in zip(_CACHE_NAMES, caches, strict=True)}
        return np.asarray(log_softmax(logits[0], axis=1))
