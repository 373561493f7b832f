"""Real people's voices and real noises, with the shipped weights."""

from pathlib import Path

import numpy as np
import pytest

from audio_affect.features import Register
from audio_affect.sound import RATE, decode
from benchmarks.word_errors import measure
from dialogue_server.models import load_listener
from dialogue_server.settings import Settings
from dialogue_server.training.voice.degradation import ROOM, SHORT, Degrader, fan
from dialogue_server.training.voice.formats import FORMATS, saved
from dialogue_server.training.voice.listening import hear_stranger
from dialogue_server.training.voice.recordings import (
    EMOTION_CORPORA,
    VALID_FOLD,
    by_person,
    manifest,
    recordings,
    samples_of,
)


@pytest.fixture(scope="module")
def listener():
    return load_listener(Settings(device="cpu"))


@pytest.fixture(scope="module")
def acted(corpora):
    """One sentence, from each validation speaker in each emotion."""
    clips = recordings(corpora, "crema-d")
    return [clip for clip in clips if clip.fold == VALID_FOLD and "_IWW_" in clip.path.name]


@pytest.fixture(scope="module")
def read_aloud(corpora):
    rows = manifest(corpora, "librispeech-sample")
    return samples_of(min(rows, key=lambda row: float(row["seconds"]))["path"])


@pytest.fixture(scope="module")
def clean(listener, read_aloud):
    return listener.hear(read_aloud)


def point(voice):
    return np.array([voice.valence, voice.arousal])


def test_read_speech_is_recognised(server, corpora):
    rows = manifest(corpora, "librispeech-sample")[::10]
    error_rate, voices = measure(server, rows)
    assert error_rate <= 0.08
    assert voices.most_common(1)[0][0] == "neutral"


def test_strangers_sound_more_aroused_when_angry_than_when_sad(listener, acted):
    ordered = []
    for own in by_person([clip for clip in acted if clip.emotion in ("angry", "sad")]).values():
        heard = {c.emotion: hear_stranger(listener, c, samples_of(c.path)).voice for c in own}
        ordered.append(heard["angry"].arousal > heard["sad"].arousal)
    assert len(ordered) >= 10
    assert sum(ordered) >= 0.9 * len(ordered)


def test_a_short_or_noisy_clip_has_a_wider_error(listener, acted, corpora):
    conditions, rng = Degrader(corpora).conditions, np.random.default_rng(0)
    errors = {}
    for name in ("clean", ROOM, SHORT):
        clips = [(clip, conditions[name](samples_of(clip.path), rng)) for clip in acted[::11]]
        voices = [hear_stranger(listener, *clip).voice for clip in clips]
        errors[name] = np.mean([v.valence_error + v.arousal_error for v in voices if v])
    assert min(errors[ROOM], errors[SHORT]) > errors["clean"]


def test_a_voice_above_its_usual_self_is_more_aroused(listener, read_aloud, clean):
    pitch, level = clean.voice.register
    raised = listener.hear(read_aloud, Register(pitch / 1.4, level - 10)).voice
    lowered = listener.hear(read_aloud, Register(pitch * 1.4, level + 10)).voice
    assert raised.arousal > lowered.arousal + 0.02


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_sounds_the_same_however_it_was_saved(listener, read_aloud, clean, name):
    other = listener.hear(decode(saved(read_aloud, FORMATS[name])))
    assert [*filter(str.isalpha, other.words)] == [*filter(str.isalpha, clean.words)]
    allowed = 0.2 if FORMATS[name].rate == 8000 else 0.1
    assert point(other.voice) == pytest.approx(point(clean.voice), abs=allowed)


def test_noise_gives_no_words_and_no_voice(server, listener, corpora):
    kinds = {row["category"]: row["path"] for row in manifest(corpora, "noise")}
    del kinds["babble"]
    for path in kinds.values():
        answer = server.post("/v1/affect", files={"audio": Path(path).read_bytes()}).json()
        assert (answer["heard"], answer["affect"]["voice"]) == ("", None), path
    for sound in (np.zeros(RATE, np.float32), fan(3 * RATE, np.random.default_rng(1)) / 20):
        assert listener.hear(sound).voice is None


@pytest.mark.parametrize("corpus", EMOTION_CORPORA)
def test_each_speaker_has_heads_that_never_heard_their_fold(listener, corpora, corpus):
    clips = recordings(corpora, corpus)
    for person, own in by_person(clips).items():
        (fold,) = {clip.fold for clip in own}
        unheard = {clip.person for clip in clips if clip.fold == fold}
        heads = listener.estimator.stranger_to(person).heads
        assert [head.speakers & unheard for head in heads] == [set(), set()]
