"""What the adapters learn from: sounds, and what should be written for each."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from audio_affect.sound import RATE, decode
from audio_affect.synthesis import Synthesiser
from dialogue_server.text import sentences_of
from dialogue_server.training.corpora import empathetic_dialogues
from dialogue_server.training.turns.examples import conversational_texts, dangling
from dialogue_server.training.voice.degradation import Random, fan, narrowed, shifted
from dialogue_server.training.voice.everyday import CHILDREN, LONE_WORDS, everyday
from dialogue_server.training.voice.recordings import manifest, samples_of
from dialogue_server.training.written import written_lines

_VOICES = ("ljspeech", "john")  # the third is kept for testing
_SENTENCES, _BURSTS, _CUT_WORDS = 150, 60, 260
_FRAME, _GAP_FRAMES = RATE // 50, 6


@dataclass(frozen=True)
class Lesson:
    name: str
    sound: Callable[[Random], np.ndarray]
    text: str
    open_ended: bool = False  # the corpus has no punctuation, so any ending is right
    takes: int = 2  # the first is clean
    an_epoch: int = 1  # how many takes are shown
    child: bool | None = None  # what the `child` head should say, if that is known


def lessons(data: Path) -> list[Lesson]:
    cased = _caser(data)
    children, words = (everyday(data, corpus, "train") for corpus in (CHILDREN, LONE_WORDS))
    found = [
        Lesson(one.path.name, partial(_file, one.path), cased(one.text), True, child=True)
        for one in children
    ]
    found += [
        Lesson(one.path.name, partial(_file, one.path), f"{cased(one.text)}.", takes=8, an_epoch=4)
        for one in words
    ]
    cut = [
        Lesson(f"{one.path.name} {start}", partial(_cut, one.path, start, end), cased(word), True)
        for one in children
        for word, start, end in _words_apart(one.path, one.text)
    ]
    found += list({lesson.text: lesson for lesson in cut}.values())[:_CUT_WORDS]
    texts = [text for line in written_lines("short_turns") for text in sentences_of(line)]
    texts += [f"{cased(word)}." for word in sorted({one.text for one in words}) for _ in range(4)]
    texts += _sentences(data)
    found += [
        Lesson(f"{number} {text}", partial(_read, text, _VOICES[number % 2]), text)
        for number, text in enumerate(texts)
    ]
    return [*found, *_noises(data)]


def _caser(data: Path) -> Callable[[str], str]:
    """Each word as people most often type it in mid-sentence. One that they never do is a name."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for dialogue in empathetic_dialogues(data, "train"):
        for exchange in dialogue.exchanges:
            for word in re.findall(r"(?<=[a-z] )[A-Za-z']+", exchange.said):
                spellings[word.lower()][word] += 1

    def cased(text: str) -> str:
        words = text.lower().split()
        line = " ".join(
            max(spellings[w], key=spellings[w].__getitem__, default=w.capitalize()) for w in words
        )
        return line[0].upper() + line[1:]

    return cased


def _words_apart(path: Path, text: str) -> Iterator[tuple[str, int, int]]:
    """Where a child has read word by word, each is a real lone word, of any vocabulary."""
    samples = _samples(path)
    levels = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME).std(1)
    loud = np.flatnonzero(levels > max(0.06 * levels.max(), 2.5 * np.percentile(levels, 10)))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _GAP_FRAMES) + 1)
    if len(runs) == len(text.split()) and min(map(len, runs)) > _GAP_FRAMES:
        for word, run in zip(text.split(), runs, strict=True):
            yield word, max(run[0] - 4, 0) * _FRAME, (run[-1] + 5) * _FRAME


def _sentences(data: Path) -> list[str]:
    """Talk, so that the adapters keep its words and its punctuation, and know it broken off."""
    rng = np.random.default_rng(0)
    grave = [
        line
        for line in written_lines("heard/crisis_[ads]*")
        if re.fullmatch(r"[\w' ,.]{12,45}", line)
    ]
    texts = conversational_texts(data, False, _SENTENCES * 2 // 3)
    texts += [grave[number] for number in rng.permutation(len(grave))[: _SENTENCES // 3]]
    return texts + [fragment for text in texts[::2] if (fragment := dangling(text, rng))]


def _noises(data: Path) -> Iterator[Lesson]:
    """Those that `Degrader` trains with: whole, and in bursts as short as a word."""
    rows = [row for number, row in enumerate(manifest(data, "noise")) if number % 3 != 1]
    for row in rows:
        path, text = Path(row["path"]), "(crying)" if "cry" in row["category"] else "(noise)"
        yield Lesson(path.name, partial(_excerpt, path, 3), text, child=False)
        for number in range(3):
            yield Lesson(f"{path.name} {number}", partial(_burst, path), "(noise)")
    for number in range(_BURSTS):
        yield Lesson(f"burst {number}", partial(_burst, None), "(noise)")


def _file(path: Path, _rng: Random) -> np.ndarray:
    return _samples(path)


def _cut(path: Path, start: int, end: int, _rng: Random) -> np.ndarray:
    return np.pad(_samples(path)[start:end], RATE // 8)


def _read(text: str, voice: str, rng: Random) -> np.ndarray:
    samples = _reading(text, voice)
    return shifted(samples, rng.uniform(0.88, 1.4)) if rng.random() < 0.65 else samples


@cache
def _reading(text: str, voice: str) -> np.ndarray:
    return decode(io.BytesIO(_synthesiser(voice, 1).wav(text, 0.85 + len(text) % 4 / 12, 0.4)))


def _excerpt(path: Path, seconds: float, rng: Random) -> np.ndarray:
    """From around one of its louder moments."""
    samples, length = _samples(path), int(seconds * RATE)
    power = np.square(samples, dtype=np.float64)
    start = max(rng.choice(len(samples), p=power / power.sum()) - length // 4, 0)
    return samples[start : start + length]


def _burst(path: Path | None, rng: Random) -> np.ndarray:
    """Without a recording: a knock, a puff, a whirr or a beep."""
    seconds = rng.uniform(0.12, 0.9)
    time = np.arange(int(seconds * RATE)) / RATE
    if path:
        sound = _excerpt(path, seconds, rng)
    elif (chance := rng.random()) < 0.5:
        sound = narrowed(rng.normal(size=len(time)), rng.uniform(40, 900), rng.uniform(1200, 7500))
    elif chance < 0.7:
        sound = fan(len(time), rng)
    else:
        phase = 2 * np.pi * rng.uniform(200, 1500) * time
        sound = np.sum([rng.random() ** 3 * np.sin(n * phase) for n in range(1, 5)], 0)
    time = time[: len(sound)]
    envelope = np.minimum(time / rng.uniform(0.003, 0.06), 1) * np.exp(-time * rng.uniform(0, 12))
    return np.pad(0.3 * sound * envelope / np.abs(sound).max(), RATE // 8).astype(np.float32)


_synthesiser, _samples = cache(Synthesiser), lru_cache(1000)(samples_of)
