"""Lone words that are not among the 30 of the lone-words corpus, which the adapters know well."""

import io
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from audio_affect.sound import RATE, decode
from audio_affect.synthesis import Synthesiser
from dialogue_server.agent.devices import has_torch
from dialogue_server.training.voice.everyday import LONE_WORDS, everyday
from dialogue_server.training.voice.recordings import manifest, samples_of
from model_kit.errors import SetupError

Word = tuple[str, np.ndarray]

# Model-written: calls for help, answers to a questionnaire, names and everyday words.
WORDS = (
    *("Help!", "Nurse!", "Fire!", "Ouch!", "Ambulance!", "Bleeding."),
    *("Sometimes.", "Often.", "Rarely.", "Never.", "Slightly.", "Agree."),
    *("Margaret.", "Oliver.", "Susan.", "Daniel.", "Toilet.", "Blanket.", "Biscuit.", "Tennis."),
)
_SENTENCES_EACH = 2
_SHORTEST, _FEWEST_LETTERS = 3 * RATE // 10, 4  # less is a scrap that no listener could name
_MARGIN, _FADE = RATE // 10, RATE // 100  # an aligned word begins late and ends early


def synthesised(voice: str) -> list[Word]:
    synthesiser = Synthesiser(voice)
    return [(word, _alone(decode(io.BytesIO(synthesiser.wav(word))))) for word in WORDS]


def cut_from_sentences(data: Path, held_out: bool = True) -> Iterator[Word]:
    """From each LibriSpeech reader's shortest sentences. Every other reader is `held_out`."""
    if not has_torch():
        raise SetupError('Cutting words from sentences needs torch: pip install ".[torch]".')
    from dialogue_server.training.turns.alignment import word_spans

    listed = {one.text for one in everyday(data, LONE_WORDS)}
    rows = sorted(manifest(data, "librispeech-sample"), key=lambda row: float(row["seconds"]))
    for reader in sorted({row["speaker"] for row in rows}, key=int)[not held_out :: 2]:
        for row in [row for row in rows if row["speaker"] == reader][:_SENTENCES_EACH]:
            samples, words = samples_of(row["path"]), row["transcript"].lower().split()
            spans = word_spans(samples, row["transcript"])
            gaps = [(before[1] + after[0]) // 2 for before, after in pairwise(spans)]
            limits = pairwise([0, *gaps, len(samples)])
            for word, (start, end), (earliest, latest) in zip(words, spans, limits, strict=True):
                if end - start >= _SHORTEST and len(word) >= _FEWEST_LETTERS and word not in listed:
                    cut = samples[max(start - _MARGIN, earliest) : min(end + _MARGIN, latest)]
                    yield word, _alone(cut)


def _alone(samples: np.ndarray) -> np.ndarray:
    positions = np.arange(len(samples))
    fade = np.minimum(np.minimum(positions, positions[::-1]) / _FADE, 1)
    return np.pad(samples * fade, RATE // 4).astype(np.float32)
