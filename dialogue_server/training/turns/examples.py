"""Speech that is finished, and speech that stops between two words of a sentence."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from audio_affect.sound import RATE, decode, level
from audio_affect.synthesis import Synthesiser
from dialogue_server.text import sentences_of
from dialogue_server.training.corpora import empathetic_dialogues, neutral_turns
from dialogue_server.training.turns.alignment import word_spans
from dialogue_server.training.voice.degradation import (
    Random,
    fan,
    in_room,
    invented_room,
    shifted,
)
from dialogue_server.training.voice.recordings import manifest, samples_of

SYNTHESISED = "synthesised"
_LONGEST_TEXT = 14  # words
_WORD_END = RATE // 8  # alignment marks a word's last letter, and its sound goes on
# A fragment that is synthesised alone sounds finished, so it must end where no sentence could.
_DANGLING = re.compile(
    r"a|an|the|my|your|our|their|and|but|because|or|if|of|to|with|for|at|from|was|is|i|we|very",
    re.I,
)
# Model-written. The corpora were typed, and hardly have such turns.
SHORT_ANSWERS = (
    "Yes. Yeah. No. Nope. Okay. Sure. Fine. Good. Thanks. Hello. Hi. Goodbye. Sorry. Maybe. Never. "
    "Sometimes. Nothing. Why? What? Really? Stop. Please. Tired. Seven. Yesterday. Football. "
    "Not really. No thanks. Yes please. All right. Of course. Not much. Me too. My mum."
)


@dataclass(frozen=True)
class Source:
    corpus: str
    speaker: str
    words: str
    sound: Callable[[], np.ndarray]


def real_sources(data: Path, test: bool, acted: int) -> list[Source]:
    """Half of LibriSpeech's readers and a fifth of CREMA-D's actors are for testing alone."""
    read, crema = manifest(data, "librispeech-sample"), manifest(data, "crema-d")
    test_readers = sorted({int(row["speaker"]) for row in read})[::2]
    read = [row for row in read if (int(row["speaker"]) in test_readers) == test]
    crema = [row for row in crema if (int(row["speaker"]) % 5 == 0) == test and not row["note"]]
    drawn = [crema[n] for n in np.random.default_rng(0).permutation(len(crema))[:acted]]
    return [
        Source(corpus, row["speaker"], row["transcript"], partial(samples_of, row["path"]))
        for corpus, rows in (("librispeech", read), ("crema-d", drawn))
        for row in rows
    ]


def conversational_texts(data: Path, test: bool, count: int) -> list[str]:
    """People's turns, a fifth of them of one to three words."""
    dialogues = empathetic_dialogues(data, "test" if test else "train")
    said = [exchange.said for dialogue in dialogues for exchange in dialogue.exchanges]
    said = said[::4] + neutral_turns(data, "test" if test else "train")[::4]
    whole = sorted({text for text in said if re.fullmatch(r"[A-Z][A-Za-z' ,]*[a-z][.?!]", text)})
    whole = [whole[n] for n in np.random.default_rng(0).permutation(len(whole))]
    short = [text for text in whole if len(text.split()) <= 3][: count // 5]
    longer = [text for text in whole if 3 < len(text.split()) <= _LONGEST_TEXT]
    return short + longer[: count - len(short)]


def short_answers() -> list[str]:
    """Each twice running, so that both voices say it."""
    return [text for text in sentences_of(SHORT_ANSWERS) for _ in range(2)]


def dangling(text: str, rng: Random) -> str | None:
    words = text.split()
    ends = [end for end in range(2, len(words)) if _DANGLING.fullmatch(words[end - 1])]
    return " ".join(words[: rng.choice(ends)]) if ends else None


def synthesised(text: str, number: int) -> Source:
    speaker, rate = ("ljspeech", "john")[number % 2], 0.85 + number % 7 / 20

    def sound() -> np.ndarray:
        return decode(io.BytesIO(_synthesiser(speaker).wav(text, rate)))

    return Source(SYNTHESISED, f"{speaker} {number % 10}", text, sound)


def gaps(samples: np.ndarray, words: str) -> list[int]:
    """The sample between each two words."""
    spans = word_spans(samples, words)
    return [
        max(min(end + _WORD_END, start - RATE // 50), end)
        for (_, end), (start, _) in pairwise(spans)
    ]


def stopped_at(samples: np.ndarray, gap: int, rng: Random) -> np.ndarray:
    """Faded, so that no click gives the cut away."""
    fade = min(int(rng.uniform(0.005, 0.06) * RATE), gap)
    return np.concatenate(
        [samples[: gap - fade], samples[gap - fade : gap] * np.linspace(1, 0, fade)]
    )


def in_a_room(samples: np.ndarray, rng: Random, varied: bool) -> np.ndarray:
    """With a fan, and silence on both sides. If `varied`, with other voices and echoes too."""
    loudness = level(samples)
    if varied and rng.random() < 0.4:
        samples = shifted(samples, rng.uniform(0.88, 1.3))
    samples = np.pad(samples, (RATE // 2, RATE))
    if varied and rng.random() < 0.35:
        samples = in_room(samples, invented_room(rng))
    noise = fan(len(samples), rng) * loudness / 10 ** (rng.uniform(18, 45) / 20)
    return np.asarray((samples + noise) * 0.05 / loudness, np.float32)


_synthesiser = cache(Synthesiser)
