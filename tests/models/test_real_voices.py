"""Lone words, children, German, crying and distant voices, with the shipped weights.

The speakers are the validation ones: `empathos evaluate ears` scores the rest.
"""

import io

import numpy as np
import pytest

from audio_affect.estimator import SHIPPED_VOICE, VoiceEstimator
from audio_affect.listener import Notes
from audio_affect.loading import open_listener
from audio_affect.sound import RATE, decode
from audio_affect.speaker import KnownVoice, Voiceprints
from audio_affect.synthesis import Synthesiser
from dialogue_server.models import load_listener
from dialogue_server.settings import Settings
from dialogue_server.text import words_of
from dialogue_server.training.voice.everyday import CHILDREN, LONE_WORDS, everyday
from dialogue_server.training.voice.recordings import (
    VALID_FOLD,
    manifest,
    recordings,
    samples_of,
)
from empathos.bench.ears.clips import endpointed, word_errors
from empathos.bench.sounds import ROOM_LEVEL, levelled, trimmed
from model_kit.errors import SetupError
from model_kit.tensors import load_tensors, save_tensors


@pytest.fixture(scope="module")
def listener():
    return load_listener(Settings(device="cpu"))


def test_lone_words_are_heard(listener, corpora):
    said = everyday(corpora, LONE_WORDS, "valid")
    right = [words_of(listener.hear(samples_of(one.path)).words) == (one.text,) for one in said]
    assert np.mean(right) >= 0.85


@pytest.mark.parametrize("word", ["Yes.", "Bad.", "Tennis.", "Hello there."])
def test_a_short_turn_is_heard_once(listener, speech, word):
    assert words_of(listener.hear(np.pad(speech(word), 4000)).words) == words_of(word)


@pytest.fixture(scope="module")
def john():
    voice = Synthesiser("john")
    return lambda text: np.pad(decode(io.BytesIO(voice.wav(text))), 4000)


@pytest.mark.parametrize("word", ["Hurry!", "Hardly."])
def test_a_word_that_the_adapters_were_never_shown_is_heard(listener, john, word):
    assert words_of(listener.hear(john(word)).words) == words_of(word)


def test_a_word_that_was_nearly_heard_is_kept_for_the_detector(listener, john):
    hearing = listener.hear(john("Help"))
    assert ("help",) in [words_of(words) for words in (hearing.words, *hearing.rivals)]


def test_a_mumbled_word_is_not_answered_as_another(listener, speech):
    hearing = listener.hear(np.pad(speech("Help!"), 4000))
    assert words_of(hearing.words) == ("help",) or hearing.misheard == "unsure"


@pytest.mark.parametrize(("said", "heard"), [("Yeah.", "yeah"), ("No.", "no"), ("Wait.", "wait")])
def test_expecting_a_yeah_finds_a_mumbled_one_and_no_other_word(listener, speech, said, heard):
    words = listener.words(np.pad(speech(said), 4000), Notes(expected="Yeah"))
    assert words_of(words) == (heard,)


def test_a_yeah_that_is_first_heard_as_another_word_is_heard_again(listener):
    said = levelled(decode(io.BytesIO(Synthesiser("ljspeech").wav("Yeah.", 1.15))))
    heard = listener.words(endpointed(trimmed(said, ROOM_LEVEL)), Notes(expected="Yeah"))
    assert words_of(heard) == ("yeah",)


def test_children_are_understood_and_are_neither_foreign_nor_unhappy(listener, corpora):
    said = everyday(corpora, CHILDREN, "valid")[5::10]
    heard = [listener.hear(samples_of(one.path)) for one in said]
    assert word_errors([one.text for one in said], [one.words for one in heard]) < 0.3
    assert {one.language for one in heard} == {"en"}
    unhappy = [max(v for k, v in h.voice.emotions.items() if k != "neutral") for h in heard]
    assert sum(prob > 0.5 for prob in unhappy) <= 1
    assert min(one.voice.valence_error for one in heard) > 0.25


def test_german_is_named_and_gets_no_words(listener, corpora):
    clips = [c for c in recordings(corpora, "emodb") if c.fold == VALID_FOLD][::30]
    heard = [listener.hear(samples_of(clip.path)) for clip in clips]
    assert {(one.words, one.language, one.misheard) for one in heard} == {("", "de", "language")}
    assert all(one.voice for one in heard)


def test_a_child_who_sounds_older_is_not_called_foreign(listener, corpora):
    [said] = [one for one in everyday(corpora, CHILDREN, "valid") if one.path.stem == "000480090"]
    assert listener.hear(samples_of(said.path)).language == "en"


def test_the_shortest_german_sentences_get_no_words_either(listener, corpora):
    seconds = {row["path"]: float(row["seconds"]) for row in manifest(corpora, "emodb")}
    paths = [str(c.path) for c in recordings(corpora, "emodb") if c.fold == VALID_FOLD]
    shortest = sorted(paths, key=seconds.get)[:4]
    assert {listener.hear(samples_of(path)).words for path in shortest} == {""}


@pytest.mark.parametrize(
    ("category", "misheard"), [("baby_cry", "wordless"), ("sneeze", None), ("dog_bark", None)]
)
def test_crying_is_noticed_and_other_sounds_are_not(listener, corpora, category, misheard):
    rows = [row for row in manifest(corpora, "noise") if row["category"] == category]
    if not rows:
        pytest.skip("This copy of the noises lacks ESC-10.")
    hearing = listener.hear(samples_of(rows[-1]["path"]))
    assert (hearing.words, hearing.misheard) == ("", misheard)


def test_a_distant_voice_is_set_aside_but_not_the_persons_own_or_a_newcomers(listener, corpora):
    def voiceprint(sound):
        listener.hear(sound, notes=(notes := Notes(known=KnownVoice())), with_voice=False)
        return notes.voiceprint

    rows = manifest(corpora, "librispeech-sample")
    readers = [
        [levelled(samples_of(r["path"])[: 3 * RATE]) for r in rows if int(r["speaker"]) == reader]
        for reader in sorted({int(row["speaker"]) for row in rows})[1:12:2]
    ]
    faint, passed = [voiceprint(own[1] / 8) for own in readers], []
    for own in readers:
        (known := KnownVoice()).learn(voiceprint(own[0]))
        passed.append([not known.is_distant(one, Voiceprints.load()) for one in faint])
    assert np.sum(passed) == np.trace(passed) >= len(readers) / 2

    far, near = (listener.hear(readers[0][1] / n, notes=Notes(known=known)) for n in (8, 1))
    assert (far.words, near.set_aside) == ("", "")
    assert far.set_aside == near.words != ""


def test_a_known_name_is_spelt_as_it_is_known_and_is_not_heard_unsaid(listener, speech):
    said, notes = speech("I had lunch with Catherine today."), Notes(names=("Kathryn", "Pepper"))
    assert "Kathryn" not in listener.hear(said).words
    assert words_of(listener.hear(said, notes=notes).words) == words_of(
        "I had lunch with Kathryn today"
    )


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("I'm sad, because my dog died.", "en"),
        ("No", "en"),
        ("Mein Hund ist gestern gestorben.", None),
        ("Je suis très triste.", None),
        ("我很难过", None),
        ("42", None),
    ],
)
def test_typed_words_are_english_or_of_no_known_language(listener, text, language):
    assert listener.language_of(text) == language


def test_another_whisper_gives_the_words(speech):
    other = load_listener(Settings(device="cpu", recogniser="openai/whisper-base"))
    hearing = other.hear(speech("My sister is coming to stay."))
    assert words_of(hearing.words) == words_of("My sister is coming to stay")
    assert hearing.voice


def test_a_recogniser_that_is_not_there_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"own\.safetensors"):
        open_listener(str(tmp_path / "own.safetensors"), SHIPPED_VOICE, "cpu", tmp_path, 1)


def test_voice_weights_that_know_nothing_of_strange_voices_still_load(tmp_path):
    tensors, metadata = load_tensors(SHIPPED_VOICE)
    older = {name: value for name, value in tensors.items() if "familiarity" not in name}
    save_tensors(tmp_path / "voice.safetensors", "voice", older, metadata)
    estimator = VoiceEstimator.load(tmp_path / "voice.safetensors")
    assert (len(estimator.heads), estimator.familiarity) == (12, None)


def test_word_errors_count_each_kind_of_edit():
    assert word_errors(["ONE TWO THREE FOUR", "FIVE"], ["One, too four.", "five six"]) == 3 / 5
