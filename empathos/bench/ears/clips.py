"""Whole clips, through the stage that every turn and /v1/affect begin with."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from audio_affect.endpointing import Endpointer, SpeechEnded
from audio_affect.language import ENGLISH
from audio_affect.sound import RATE, to_pcm
from audio_affect.synthesis import SPEAKERS
from dialogue_server.conversation.care import SAFETY_OF
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.pipeline.transcribe import Transcript, hear
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.text import words_of
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.degradation import fan, with_noise
from dialogue_server.training.voice.everyday import CHILDREN, LONE_WORDS, everyday
from dialogue_server.training.voice.recordings import (
    drawn,
    for_testing,
    manifest,
    recordings,
    samples_of,
)
from empathos.bench.client import in_the_room
from empathos.bench.ears.other_words import cut_from_sentences, synthesised

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_UNHAPPY = ("angry", "sad", "afraid", "disgusted")
_FANS_SNR_DB, _BESIDE_FANS = 15, 4  # and every so many of the children's clips
_GERMAN_EACH, _FANS = 8, 5


def lone_words(engine: Engine, data: Path) -> Figures:
    said = everyday(data, LONE_WORDS, "test")
    sounds = [samples_of(one.path) for one in said]
    ways = {
        "uploaded": sounds,
        "streamed": [endpointed(sound) for sound in sounds],
        "beside fans": _beside_fans(sounds),
    }
    texts = [one.text for one in said]
    return {way: _naming(engine, texts, clips) for way, clips in ways.items()}


def other_words(engine: Engine, data: Path) -> Figures:
    groups = {voice: synthesised(voice) for voice in SPEAKERS}
    groups["cut from sentences"] = [*cut_from_sentences(data)]
    return {
        name: _naming(engine, [text for text, _ in words], [sound for _, sound in words])
        for name, words in groups.items()
    }


def children(engine: Engine, data: Path) -> Figures:
    said = everyday(data, CHILDREN, "test")
    sounds, texts = [samples_of(one.path) for one in said], [one.text for one in said]
    fewer = _beside_fans(sounds[::_BESIDE_FANS])
    return {
        "as recorded": _reading(texts, _heard(engine, sounds)),
        "beside fans": _reading(texts[::_BESIDE_FANS], _heard(engine, fewer)),
    }


def adults(engine: Engine, data: Path) -> Figures:
    rows = manifest(data, "librispeech-sample")
    heard = _heard(engine, [samples_of(row["path"]) for row in rows])
    return _reading([row["transcript"] for row in rows], heard)


def german(engine: Engine, data: Path) -> Figures:
    clips = drawn(for_testing(recordings(data, "emodb")), _GERMAN_EACH)
    heard = _heard(engine, [samples_of(clip.path) for clip in clips])
    invented = [bool(one.words) for one in heard]
    named = [one.language == "de" for one in heard]
    return _counts(heard) | {"named_german": _share(named), "given_words": _share(invented)}


def noises(engine: Engine, data: Path) -> Figures:
    rows, rng = manifest(data, "noise"), np.random.default_rng(0)
    groups: dict[str, list[np.ndarray]] = {"noise": [np.zeros(3 * RATE, np.float32)]}
    groups["noise"] += [fan(3 * RATE, rng) / 20 for _ in range(_FANS)]
    for row in rows:
        name = {"babble": "babble", "baby_cry": "crying"}.get(row["category"], "noise")
        groups.setdefault(name, []).append(samples_of(row["path"]))
    found: Figures = {}
    for name, sounds in groups.items():
        heard = _heard(engine, sounds)
        found[name] = {
            "clips": len(heard),
            "with_words": sum(bool(one.words) for one in heard),
            "spoken_to": sum(bool(one.misheard) for one in heard),
        }
    return found


def word_errors(texts: Sequence[str], heard: Sequence[str]) -> float:
    """Case and punctuation are ignored. "Mr" for "mister", or "2" for "two", is an error."""
    errors = 0
    for said, written in zip(map(words_of, texts), map(words_of, heard), strict=True):
        edits = list(range(len(written) + 1))
        for word in said:
            before, edits = edits, [edits[0] + 1]
            for n, other in enumerate(written):
                edits.append(min(before[n] + (word != other), before[n + 1] + 1, edits[n] + 1))
        errors += edits[-1]
    return errors / sum(len(words_of(text)) for text in texts)


def _naming(engine: Engine, texts: list[str], sounds: list[np.ndarray]) -> Figures:
    def alarms(text: str) -> bool:
        return bool(text) and engine.detector.concern(text, "") in SAFETY_OF

    heard = _heard(engine, sounds)
    words = [tuple(map(_spelt, words_of(one.words))) for one in heard]
    right = [own == words_of(text) for own, text in zip(words, texts, strict=True)]
    raised = [(alarms(text), alarms(one.words)) for text, one in zip(texts, heard, strict=True)]
    return _counts(heard) | {
        "right": _share(right),
        "looped": sum(len(own) > len({*own}) for own in words),
        "alarms_due": sum(due for due, _ in raised),
        "alarms_missed": raised.count((True, False)),
        "false_alarms": raised.count((False, True)),
    }


def _reading(texts: list[str], heard: list[Transcript]) -> Figures:
    voices = [one.voice for one in heard]
    unhappy = [bool(v and v.emotion in _UNHAPPY and v.confidence > 0.5) for v in voices]
    errors = word_errors(texts, [one.words for one in heard])
    return _counts(heard) | {"word_errors": errors, "called_unhappy": _share(unhappy)}


def _counts(heard: list[Transcript]) -> Figures:
    return {
        "clips": len(heard),
        "asked_again": _share([one.misheard == "unsure" for one in heard]),
        "not_english": _share([one.language not in (ENGLISH, None) for one in heard]),
    }


def _heard(engine: Engine, sounds: list[np.ndarray]) -> list[Transcript]:
    return [hear(engine, Utterance(samples=sound)) for sound in sounds]


def endpointed(sound: np.ndarray) -> np.ndarray:
    changes = Endpointer(600, 60).feed(to_pcm(in_the_room(np.pad(sound, RATE))))
    ends = (change for change in changes if isinstance(change, SpeechEnded))
    return next((end.samples for end in ends), np.zeros(RATE, np.float32))


def _beside_fans(sounds: list[np.ndarray]) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [with_noise(sound, fan(len(sound), rng), _FANS_SNR_DB, rng) for sound in sounds]


def _spelt(word: str) -> str:
    return _DIGITS[int(word)] if re.fullmatch("[0-9]", word) else word


def _share(truths: list[bool]) -> float:
    return float(np.mean(truths))
