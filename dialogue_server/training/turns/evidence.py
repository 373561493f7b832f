"""What the serving models make of each example, kept so that a run can be resumed."""

import logging
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audio_affect.cadence import Cadence
from audio_affect.endpointing import Endpointer, SpeechPaused
from audio_affect.sound import to_pcm
from dialogue_server.agent.agent import Script
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.models import load_agent, load_listener
from dialogue_server.settings import Settings
from dialogue_server.training.turns import examples
from dialogue_server.training.turns.examples import Source

log = logging.getLogger(__name__)

_ACTED, _TEXTS = 150, 300
# Of each recording: how many finished copies, and how many cuts.
_COPIES = {"librispeech": (2, 5), "crema-d": (1, 1), examples.SYNTHESISED: (1, 1)}


class Ending(NamedTuple):
    words: str
    closure: tuple[float, float]
    cadence: Cadence


class Example(NamedTuple):
    corpus: str
    speaker: str
    finished: bool
    ending: Ending


class Ears:
    def __init__(self, settings: Settings) -> None:
        self._listener, self._agent = load_listener(settings), load_agent(settings)
        self._context = self._agent.new_context()

    def ending(self, samples: np.ndarray) -> Ending | None:
        hearing = self._listener.hear(samples)
        if not hearing.cadence:
            return None
        reading = self._agent.read(self._context, Script(DEFAULT_ROBOT_NAME), hearing.words)
        return Ending(hearing.words, reading.closure, hearing.cadence)

    def at_last_pause(self, sound: np.ndarray) -> Ending | None:
        changes = Endpointer(60_000, 60).feed(to_pcm(sound))
        pauses = [change for change in changes if isinstance(change, SpeechPaused)]
        return self.ending(pauses[-1].samples) if pauses else None


def training_examples(settings: Settings, folder: Path) -> Iterator[Example]:
    folder.mkdir(parents=True, exist_ok=True)
    ears, rng = Ears(settings), np.random.default_rng(0)
    texts = examples.conversational_texts(settings.data, False, _TEXTS)
    fragments = [fragment for text in texts if (fragment := examples.dangling(text, rng))]
    sources = examples.real_sources(settings.data, False, _ACTED)
    sources += [examples.synthesised(text, number) for number, text in enumerate(texts)]
    broken_off = range(len(sources), len(sources) + len(fragments))
    last = fragments + examples.short_answers()
    sources += [examples.synthesised(text, number) for number, text in enumerate(last)]
    for done, number in enumerate(rng.permutation(len(sources)).tolist()):
        path = folder / f"{number}.pickle"
        if not path.exists():
            found = [*_examples_of(sources[number], number not in broken_off, ears, number)]
            path.with_suffix(".partial").write_bytes(pickle.dumps(found))
            path.with_suffix(".partial").replace(path)
            if done % 50 == 0:
                log.info("Heard %d of %d recordings", done, len(sources))
        yield from pickle.loads(path.read_bytes())


def _examples_of(source: Source, whole: bool, ears: Ears, seed: int) -> Iterator[Example]:
    rng, samples = np.random.default_rng(seed), source.sound()
    copies, cuts = _COPIES[source.corpus] if whole else (1, 0)
    sounds = [(samples, whole)] * copies
    if cuts and len(source.words.split()) > 3:
        gaps = rng.permutation(examples.gaps(samples, source.words))[:cuts]
        sounds += [(examples.stopped_at(samples, gap, rng), False) for gap in gaps]
    for sound, finished in sounds:
        if ending := ears.at_last_pause(examples.in_a_room(sound, rng, varied=True)):
            yield Example(source.corpus, source.speaker, finished, ending)
