"""Scenes played through the server's turn-taking."""

import io
import random
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from audio_affect.sound import RATE, decode
from audio_affect.synthesis import SPEAKERS, Synthesiser
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.events import Say, Stop
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.recordings import manifest, samples_of
from empathos.bench import recordings, sounds
from empathos.bench.ears.room import Room

# Model-written. Each first sentence could be a whole turn.
_TWO_SENTENCES = (
    ("I saw the vet today.", "He can't do any more."),
    ("My husband died in March.", "I still lay his place."),
    ("We had a test at school.", "I got every one wrong."),
    ("My daughter rang last night.", "She is having a baby."),
)
_BACKCHANNELS, _RATES = ("Yeah.", "Okay.", "Right."), (0.85, 1.15)
_QUIETER = 10 ** (-18 / 20)
_SHORT_SECONDS = 5


def pauses(engine: Engine, data: Path, count: int) -> Figures:
    """`count` real turns with a pause in mid-sentence, and synthesised ones of two sentences."""
    played, rng = defaultdict(list), random.Random(0)
    for one in recordings.prepared(0, count, data, engine.settings.cache):
        played[one.origin].append(one.samples)
    for voice in map(Synthesiser, SPEAKERS):
        for first, second in _TWO_SENTENCES:
            gap = np.zeros(int(rng.uniform(*sounds.PAUSE_SECONDS) * RATE), np.float32)
            played["two sentences"].append(
                np.hstack([_said(voice, first), gap, _said(voice, second)])
            )
    found: Figures = {}
    for origin, turns in played.items():
        counts = Counter(turns=len(turns))
        for samples in turns:
            room = Room(engine)
            room.play(samples)
            counts["begun_over"] += bool(room.times(Say))
            room.settle()
            counts["cut_short"] += len(room.turns) > 1
        found[origin] = dict(counts)
    return found


def television(engine: Engine, data: Path, count: int) -> Figures:
    """LibriSpeech's readers, after one sentence by the person. All but one are 18 dB quieter."""
    by_reader = defaultdict(list)
    for row in manifest(data, "librispeech-sample"):
        by_reader[row["speaker"]].append(row)
    held_out = [by_reader[reader] for reader in sorted(by_reader, key=int)[::2]]
    readers = [sorted(own, key=lambda row: float(row["seconds"])) for own in held_out]
    rng, tried, answered = random.Random(0), Counter[str](), Counter[str]()

    def speech(row: dict[str, str]) -> np.ndarray:
        return sounds.levelled(samples_of(row["path"]))[: _SHORT_SECONDS * RATE]

    def play(person: list[dict[str, str]], scenes: list[tuple[str, np.ndarray]]) -> None:
        room = Room(engine)
        room.play(speech(person[0]))
        room.settle()
        for name, sound in scenes:
            before = len(room.turns)
            room.play(sound)
            room.settle()
            tried[name] += 1
            answered[name] += len(room.turns) > before

    for person in rng.sample(readers, min(count, len(readers))):
        newcomer, *others = rng.sample(
            [one for one in readers if one is not person], len(readers) - 1
        )
        scenes = [("television", _QUIETER * speech(rng.choice(one))) for one in others]
        scenes += [("the person, after it", _QUIETER * speech(row)) for row in person[1:3]]
        play(person, [*scenes, ("a second person, near", speech(newcomer[0]))])
        play(person, [("the person, with none", _QUIETER * speech(row)) for row in person[3:]])
    return {name: {"turns": tried[name], "answered": answered[name]} for name in tried}


def backchannels(engine: Engine) -> Figures:
    found: Figures = {}
    for name in SPEAKERS:
        voice, room = Synthesiser(name), Room(engine)
        for text, rate in product(_BACKCHANNELS, _RATES):
            room.type(f"It rained on day {len(room.turns)} of our holiday.")
            room.wait(1.3)
            room.play(_said(voice, text, rate))
            room.settle()
        found[name] = {
            "turns": len(_BACKCHANNELS) * len(_RATES),
            "stopped_the_robot": len(room.times(Stop)),
        }
    return found


def _said(voice: Synthesiser, text: str, rate: float = 1.0) -> np.ndarray:
    samples = sounds.levelled(decode(io.BytesIO(voice.wav(text, rate))))
    return sounds.trimmed(samples, sounds.ROOM_LEVEL)
