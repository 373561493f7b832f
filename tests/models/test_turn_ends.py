"""The shipped judge and recogniser on whole and broken-off speech, and the judge's training."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audio_affect.cadence import Cadence
from audio_affect.listener import Notes
from dialogue_server.conversation.turn_end import TurnJudge
from dialogue_server.models import load_engine
from dialogue_server.settings import Settings
from dialogue_server.training.turns.alignment import best_path
from dialogue_server.training.turns.evidence import Ending, Example
from dialogue_server.training.turns.fitting import fit_judge, validation
from empathos.bench import pauses, sounds
from empathos.bench.recordings import Recording


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return load_engine(Settings(device="cpu", home=tmp_path_factory.mktemp("home")))


@pytest.fixture
def said(speech):
    return lambda text: sounds.trimmed(sounds.levelled(speech(text)), sounds.ROOM_LEVEL)


def test_a_broken_off_sentence_is_waited_for_and_a_whole_one_is_not(engine, said):
    def wait(text):
        return pauses.wait_ms(engine, Recording(text, "ljspeech", False, said(text)))

    assert 1200 < wait("Yesterday I went to see my") <= 2100
    assert 0 < wait("Yesterday I went to see my grandmother.") < 700


def test_a_lone_no_is_heard(engine, said):
    listener = engine.listener
    assert listener.hear(np.pad(said("No!"), 4000)).words.lower().strip(".!") == "no"
    assert pauses.wait_ms(engine, Recording("No!", "ljspeech", False, said("No!"))) > 0


def test_hearing_ahead_or_guessing_wrong_changes_no_word(engine, speech):
    samples = speech("My sister is coming to stay with us for the summer.")
    plain = engine.listener.hear(samples).words
    for earlier in samples[: len(samples) // 2], speech("My brother is going to stay at home."):
        notes = Notes()
        engine.listener.words(earlier, notes)
        assert notes.guess
        assert engine.listener.hear(samples, notes=notes).words == plain


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=6))
def test_alignment_finds_the_frames_of_each_label(runs):
    frames = [label for label, length in runs for label in [label] * length + [0]]
    path = best_path(np.where(np.eye(4)[frames], 0.0, -5), [label for label, _ in runs])
    assert [int((path == 2 * n + 1).sum()) for n in range(len(runs))] == [n for _, n in runs]


def test_a_fitted_judge_waits_for_what_its_examples_left_unfinished(tmp_path):
    rng = np.random.default_rng(0)

    def ending(finished):
        cadence = Cadence(-rng.random(5), rng.normal(finished, 1, 8))
        return Ending("some words", (rng.normal(-1 if finished else -6), -3), cadence)

    examples = [Example("made up", str(n % 7), n % 2 == 0, ending(n % 2 == 0)) for n in range(300)]
    judge, chances = fit_judge(examples)
    assert validation(judge, examples, chances)["made up"]["cut_short"] < 0.05
    judge.save(tmp_path / "judge.safetensors")
    judge = TurnJudge.load(tmp_path / "judge.safetensors")
    waits = [np.median([judge.extra_wait_ms(*ending(f)) for _ in range(9)]) for f in (True, False)]
    assert waits == [0, 1800]
