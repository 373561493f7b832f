"""The recordings that every system hears: drawn with a seed, and prepared once."""

import hashlib
import io
import logging
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from audio_affect.sound import RATE, decode
from audio_affect.synthesis import SPEAKERS, Synthesiser
from dialogue_server.agent.devices import has_torch
from dialogue_server.training.voice.recordings import manifest, samples_of
from empathos.bench import script, sounds
from model_kit.errors import SetupError

log = logging.getLogger(__name__)

CORPORA = ("crema-d", "librispeech-sample")
_VERSION = 1  # raise when the preparation changes
_ORDINARY_SECONDS = 6
_WORD_MARGIN = RATE // 4  # an aligned word begins late and ends early
_STORY_CHARACTERS_A_SECOND = 17

_synthesiser = cache(Synthesiser)


@dataclass(frozen=True)
class Source:
    text: str
    origin: str  # a Piper voice, or a corpus
    path: str | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    text: str
    origin: str
    paused: bool
    samples: np.ndarray  # they end with the person's last sound


def has_corpora(data: Path) -> bool:
    return all((data / "speech" / name / "manifest.csv").is_file() for name in CORPORA)


def held_out(data: Path) -> list[list[Source]]:
    """Each corpus's utterances by the speakers that the end-of-turn judge is never trained on."""
    acted, read = (manifest(data, name) for name in CORPORA)
    readers = sorted({int(row["speaker"]) for row in read})[::2]
    acted = [row for row in acted if int(row["speaker"]) % 5 == 0 and not row.get("note")]
    read = [row for row in read if int(row["speaker"]) in readers]
    read = [row for row in read if float(row["seconds"]) < _ORDINARY_SECONDS] or read
    return [
        [Source(row["transcript"], name, row["path"]) for row in rows]
        for name, rows in zip(CORPORA, (acted, read), strict=True)
    ]


def drawn(finished: int, paused: int, data: Path | None) -> list[tuple[Source, bool]]:
    """With corpora, half of the finished turns and all the paused ones are real speech."""
    rng = random.Random(0)
    written = [Source(*pair) for pair in zip(script.TURNS, cycle(SPEAKERS))]
    real = [rng.sample(pool, len(pool)) for pool in held_out(data)] if data else []

    def in_turn(pools: list[list[Source]], count: int) -> list[Source]:
        return list(islice((next(pool) for pool in cycle(map(cycle, pools))), count))

    spoken = finished // 2 if real else 0
    whole = in_turn([written], finished - spoken) + in_turn(real, spoken)
    long_enough = [
        [source for source in reversed(pool) if sounds.pause_positions(source.text.split())]
        for pool in real or [written]
    ]
    turns = [(s, False) for s in whole] + [(s, True) for s in in_turn(long_enough, paused)]
    return rng.sample(turns, len(turns))


def prepared(finished: int, paused: int, data: Path | None, folder: Path) -> list[Recording]:
    log.info(
        "Preparing the recordings%s", "" if data else ", all synthesised: there are no corpora"
    )
    return [recording(*turn, folder) for turn in drawn(finished, paused, data)]


def warm_up(folder: Path) -> Recording:
    return recording(Source(script.WARM_UP, "ljspeech"), False, folder)


def recording(source: Source, paused: bool, folder: Path) -> Recording:
    identity = f"{source.origin} {Path(source.path or '').name} {source.text} {paused}"
    samples = _kept(folder, identity, lambda: _shaped(source, paused, random.Random(identity)))
    return Recording(source.text, source.origin, paused, samples)


def story(seconds: float, folder: Path) -> Recording:
    """One unbroken sentence of about that length, and no longer."""
    lengths = np.cumsum([len(part) + 1 for part in script.STORY])
    count = int(np.abs(lengths - seconds * _STORY_CHARACTERS_A_SECOND).argmin()) + 1
    text = " ".join(script.STORY[:count]) + "."

    def fitted() -> np.ndarray:
        rate, samples = 1.0, _said(text, "john")
        while rate == 1.0 or len(samples) > seconds * RATE:
            rate *= 1.01 * len(samples) / (seconds * RATE)
            samples = _said(text, "john", rate)
        return sounds.trimmed(samples, sounds.ROOM_LEVEL)

    return Recording(text, "john", False, _kept(folder, f"{text} {seconds}", fitted))


def _said(text: str, voice: str, rate: float = 1.0) -> np.ndarray:
    return sounds.levelled(decode(io.BytesIO(_synthesiser(voice).wav(text, rate))))


def _shaped(source: Source, paused: bool, rng: random.Random) -> np.ndarray:
    if source.path:
        samples = sounds.levelled(samples_of(source.path))
        noise = sounds.noise_of(samples)
    else:
        samples, noise = _said(source.text, source.origin), sounds.ROOM_LEVEL
        if not paused:
            return sounds.trimmed(samples, noise)
    if not has_torch():
        raise SetupError(
            'Finding the words of real or paused turns needs torch: pip install ".[torch]", or '
            "set --paused 0 and leave out the corpora."
        )
    from dialogue_server.training.turns.alignment import word_spans

    spans = word_spans(samples, source.text)
    # A click or a breath outside the words is not the person's first or last sound.
    start = max(spans[0][0] - _WORD_MARGIN, 0)
    samples = samples[start : spans[-1][1] + _WORD_MARGIN]
    words = [(first - start, last - start) for first, last in spans]
    if not paused:
        return sounds.trimmed(samples, noise, words)
    before = rng.choice(sounds.pause_positions(source.text.split()))
    return sounds.with_pause(samples, noise, words, before, rng.uniform(*sounds.PAUSE_SECONDS))


def _kept(folder: Path, identity: str, make: Callable[[], np.ndarray]) -> np.ndarray:
    name = hashlib.sha256(f"{_VERSION} {identity}".encode()).hexdigest()[:16]
    path = folder / "bench" / "recordings" / f"{name}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(partial := path.with_suffix(".partial.npy"), make())
        partial.replace(path)
    return np.asarray(np.load(path))
