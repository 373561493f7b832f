"""Running Whisper: one encoder pass over a window sized to the clip, then greedy decoding."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession
from scipy.special import log_softmax, logsumexp, softmax
from tokenizers import Tokenizer

from audio_affect.whisper import graphs
from audio_affect.whisper.adaptation import child_log_odds, strength_for
from audio_affect.whisper.captions import MARKS, has_spoken_word, without_captions
from audio_affect.whisper.hints import Hints
from audio_affect.whisper.loops import is_looping, without_loop
from audio_affect.whisper.spectrogram import FRAME, log_mel
from model_kit.adapters import AdapterWeights
from model_kit.cache import converted
from model_kit.errors import SetupError
from model_kit.hub import model_file
from model_kit.jobs import give_way
from model_kit.sessions import open_session
from model_kit.tensors import Tensors, load_tensors

MODEL = "openai/whisper-base.en"
FULL_WINDOW = 1500  # frames
PADDING = 25  # frames
LONGEST_OPENING = 4  # tokens

_TAIL_STRIDE = 2
# Real speech, however short, stays well under this; words invented for a sneeze lie above it.
_MAX_DOUBT = 1.3
_RUNNER_UP = np.log(0.1)
_MOST_GUESSED = 24  # tokens to a pass
# A sentence's end, a comma, and a breaking off.
_PUNCTUATION = ((".", "?", "!", '."'), (",",), ("...", "-", "--"))

# From tokens and the first one's position, the log probabilities after each. Whatever lay from
# that position on is forgotten. A decoder that gains nothing by more may read only the first.
Step = Callable[[list[int], int], np.ndarray]


@dataclass(frozen=True)
class Encoding:
    voice_layers: np.ndarray  # [layer, frame, width], without the padding
    state: np.ndarray  # [1, frame, width]: the last of them, with it


@dataclass(frozen=True)
class Transcript:
    text: str
    no_speech: float  # Whisper's own probability that nobody spoke
    log_probability: float  # the mean over tokens
    tokens: tuple[int, ...] = ()
    # Log probabilities: each kind of punctuation, the end of the text, and that word itself.
    after_last_word: tuple[float, ...] = ()
    adapted: bool = False
    child_log_odds: float = -np.inf  # by the sound of the voice
    word_log_probability: float = 0  # the mean over words: a sure full stop does not raise it
    runners_up: tuple[int, ...] = ()  # other tokens with which it may well have begun


def spoken_words(transcript: Transcript) -> str:
    words = without_captions(transcript.text)
    doubt = transcript.no_speech - transcript.log_probability
    return words if doubt < _MAX_DOUBT and re.search(r"\w", words) else ""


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

    def __init__(self, model: str, adapters: AdapterWeights | None = None) -> None:
        self._model, self._adapters = model, adapters
        self.tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
        config = json.loads(model_file(model, "generation_config.json").read_bytes())
        if "no_timestamps_token_id" not in config:
            raise SetupError(f"{model} is not a Whisper: try openai/whisper-small.en.")
        self._languages: dict[str, int] = config.get("lang_to_id") or {}
        self.opening = [config["decoder_start_token_id"], config["no_timestamps_token_id"]]
        if config.get("is_multilingual"):
            self.opening[1:1] = self._languages["<|en|>"], config["task_to_id"]["transcribe"]
        self.end, self.no_speech = config["eos_token_id"], self.opening[-1] - 1
        kinds = [[*map(self.tokenizer.token_to_id, marks)] for marks in _PUNCTUATION]
        self.endings = [*kinds, [self.end]]
        vocabulary = self.tokenizer.get_vocab(with_added_tokens=False).items()
        self._non_speech = [token for text, token in vocabulary if {*MARKS} & {*text}]

    def encode(self, clip: np.ndarray, whole_window: bool = False) -> Encoding:
        give_way()
        frames = len(clip) // FRAME
        layers = self._encode(log_mel(clip, FULL_WINDOW if whole_window else frames + PADDING))
        return Encoding(layers[:, :frames], layers[-1:])

    def transcribe(
        self,
        encoding: Encoding,
        guess: Sequence[int] = (),
        names: Sequence[str] = (),
        expected: str = "",
        may_adapt: bool = True,
        start: int | None = None,
    ) -> Transcript:
        """A `guess` at the tokens saves passes as far as it is right, and changes nothing.

        `names`, and an `expected` first word, are preferred to words that sound much the same.
        A `start` is taken for the first token.
        """
        end, limit = self.end, token_limit(encoding.voice_layers.shape[1] + PADDING)
        strength = strength_for(self._adapters, encoding.voice_layers) if may_adapt else 0
        hints = Hints(names, self.tokenizer, expected)
        tokens, scores, ending = list[int](), list[float](), [0.0] * (len(self.endings) + 1)
        runners_up: tuple[int, ...] = ()
        with self.decoder(encoding.state, strength) as step:
            rows = _rows_along(step, self.opening, tokens, guess)
            no_speech, *_ = [np.exp(next(rows)[self.no_speech]) for _ in self.opening[1:]]
            while tokens[-1:] != [end] and len(tokens) + 1 < limit and not is_looping(tokens):
                choices = next(rows)[: end + 1]
                if any(map(str.isalnum, self.tokenizer.decode(tokens[-1:]))):
                    ending = [*(logsumexp(choices[kind]) for kind in self.endings), scores[-1]]
                choices = hints.favoured(choices, tokens)
                best = int(choices.argmax()) if tokens or start is None else start
                if not tokens:
                    runners_up = self._runners_up(choices, best)
                if best in self._non_speech and has_spoken_word(self.tokenizer.decode(tokens)):
                    choices = choices.copy()
                    choices[self._non_speech] = -np.inf
                    best = int(choices.argmax())
                tokens.append(best)
                scores.append(min(choices[best], 0))
        text, mean = self.tokenizer.decode(tokens).strip(), float(np.mean(scores))
        text = without_loop(text, encoding.voice_layers.shape[1], stopped=tokens[-1] == end)
        after = tuple(map(float, ending))
        return Transcript(
            text,
            float(no_speech),
            mean,
            tuple(tokens),
            after,
            adapted=bool(strength),
            child_log_odds=child_log_odds(self._adapters, encoding.voice_layers),
            word_log_probability=self._word_log_probability(tokens, scores),
            runners_up=runners_up,
        )

    def _runners_up(self, choices: np.ndarray, best: int) -> tuple[int, ...]:
        likely = np.flatnonzero(choices > _RUNNER_UP).tolist()
        spellings = {self._letters(token): token for token in likely}
        return tuple(t for text, t in spellings.items() if text not in ("", self._letters(best)))

    def _word_log_probability(self, tokens: list[int], scores: list[float]) -> float:
        total = sum(score for t, score in zip(tokens, scores, strict=True) if self._letters(t))
        return float(total / max(len(self.tokenizer.decode(tokens).split()), 1))

    def _letters(self, token: int) -> str:
        return re.sub(r"\W", "", self.tokenizer.decode([token])).casefold()

    def languages(self, encoding: Encoding) -> dict[str, float]:
        """The probability of each, by Whisper's own codes. It must be a multilingual one."""
        give_way()
        with self.decoder(encoding.state) as step:
            row = step(self.opening[:1], 0)[0]
        probs = softmax(row[list(self._languages.values())]).tolist()
        return {token.strip("<|>"): p for token, p in zip(self._languages, probs, strict=True)}

    @abstractmethod
    def decoder(self, state: np.ndarray, strength: float = 0) -> AbstractContextManager[Step]:
        """A decoder that hears an encoding's `state` and then its silent tail."""

    @abstractmethod
    def _encode(self, mel: np.ndarray) -> np.ndarray:
        """The voice layers."""

    def _encode_silence(self) -> np.ndarray:
        return self._encode(log_mel(np.zeros(0, np.float32), FULL_WINDOW))[-1:]

    def _tensors(self) -> Tensors:
        tensors, _ = load_tensors(model_file(self._model, "model.safetensors"))
        return tensors | (self._adapters.tensors if self._adapters else {})


class Whisper(Recogniser):
    """The CPU path, on ONNX Runtime."""

    def __init__(
        self, cache: Path, threads: int, model: str = MODEL, adapters: AdapterWeights | None = None
    ) -> None:
        super().__init__(model, adapters)
        weights = model_file(model, "model.safetensors")
        # A lab may train its own again, in the same folder.
        plain = f"{model} {graphs.VERSION} {Path(model).is_dir() and weights.stat().st_mtime_ns}"
        adapted = f"{plain} {adapters and adapters.identity()}"

        def session(name: str, of: str, write: Callable[[Tensors, Path], None]) -> InferenceSession:
            path = converted(cache, name, of, lambda to: write(self._tensors(), to))
            return open_session(path, threads)

        self._encoder = session("speech-encoder", plain, graphs.write_encoder)
        self._memory_reader = session("speech-memory", adapted, graphs.write_memory_reader)
        self._decoder = session("speech-decoder", adapted, graphs.write_decoder)
        self._caches = [
            out.name.removeprefix("audio_") for out in self._memory_reader.get_outputs()
        ]
        silence = converted(cache, "speech-silence", plain, self._write_silence, ".npy")
        self._silence = np.load(silence, mmap_mode="r")

    def _write_silence(self, path: Path) -> None:
        with path.open("wb") as file:
            np.save(file, self._read(self._encode_silence(), 0))

    @contextmanager
    def decoder(self, state: np.ndarray, strength: float = 0) -> Iterator[Step]:
        heard, tail = self._read(state, strength), silent_tail(state.shape[1])
        feeds = {"strength": np.array([strength], np.float32)}
        for name, sound, silence in zip(self._caches, heard, self._silence, strict=True):
            feeds[f"audio_{name}"] = np.concatenate([sound, silence[:, :, tail]], axis=2)
            feeds[f"text_{name}"] = sound[:, :, :0]
        yield partial(self._step, feeds)

    def _encode(self, mel: np.ndarray) -> np.ndarray:
        feeds = {"mel": mel[None], "positions": np.arange(mel.shape[1] // 2)}
        return np.concatenate(self._encoder.run(None, feeds))

    def _read(self, state: np.ndarray, strength: float) -> list[np.ndarray]:
        feeds = {"state": state, "strength": np.array([strength], np.float32)}
        return list(self._memory_reader.run(None, feeds))

    def _step(self, feeds: dict[str, np.ndarray], tokens: list[int], position: int) -> np.ndarray:
        """Advances the caches in `feeds`."""
        names = [f"text_{name}" for name in self._caches]
        feeds |= {"tokens": np.array([tokens]), "positions": position + np.arange(len(tokens))}
        feeds |= {name: feeds[name][:, :, :position] for name in names}
        logits, *caches = self._decoder.run(None, feeds)
        feeds |= dict(zip(names, caches, strict=True))
        return np.asarray(log_softmax(logits[0], axis=1))
