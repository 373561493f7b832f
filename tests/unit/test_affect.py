import pytest
from fakes import text_feeling, voice_feeling
from hypothesis import given
from hypothesis import strategies as st

from audio_affect.head import VOICE_EMOTIONS
from dialogue_server.affect.circumplex import EMOTIONS, SERVING_TABLE
from dialogue_server.affect.estimates import Estimate
from dialogue_server.affect.fusion import SHIPPED_FUSION, Fusion
from dialogue_server.affect.smoothing import smoothed
from dialogue_server.conversation.behaviour import behaviour_for
from model_kit.errors import SetupError

fuse = Fusion.load(SHIPPED_FUSION).fuse
texts = st.builds(text_feeling, st.sampled_from(EMOTIONS), st.floats(0.05, 1))
voices = st.builds(voice_feeling, st.sampled_from(VOICE_EMOTIONS), st.floats(0.05, 1))


@given(texts, voices)
def test_fusion_gives_a_distribution_and_a_place_between_its_inputs(text, voice):
    fused = fuse(text, voice).fused
    assert set(fused.emotions) == set(EMOTIONS)
    assert sum(fused.emotions.values()) == pytest.approx(1, abs=0.005)
    for axis in ("valence", "arousal"):
        low, high = sorted([getattr(text, axis), getattr(voice, axis)])
        assert low <= getattr(fused, axis) <= high


@given(st.sampled_from(EMOTIONS), st.floats(0.3, 1))
def test_a_level_voice_does_not_argue_with_the_words(emotion, prob):
    text = text_feeling(emotion, prob)
    affect = fuse(text, voice_feeling("neutral"))
    assert (affect.fused.emotion, affect.mismatch) == (emotion, False)
    assert affect.fused.valence == pytest.approx(text.valence, abs=0.05)


@given(texts, voices)
def test_either_side_stands_alone(text, voice):
    assert fuse(text, None).fused == text
    alone = fuse(None, voice).fused
    assert (alone.emotion, alone.arousal) == (voice.emotion, voice.arousal)
    assert set(alone.emotions) == set(EMOTIONS)


def test_a_sure_voice_pulls_harder_than_an_unsure_one():
    text = text_feeling("disappointed")
    sure, unsure = (fuse(text, voice_feeling("angry", error)).fused for error in (0.1, 0.9))
    assert sure.arousal > unsure.arousal > text.arousal


def test_a_shout_tells_furious_from_annoyed():
    torn = dict.fromkeys(EMOTIONS, 0.0) | {"furious": 0.45, "annoyed": 0.55}
    text = Estimate.of(torn, -0.6, 0.5)
    assert fuse(text, voice_feeling("angry")).fused.emotion == "furious"
    assert fuse(text, voice_feeling("neutral")).fused.emotion == "annoyed"


@pytest.mark.parametrize("words", ["joyful", "content", "neutral"])
def test_a_clearly_sad_voice_belies_untroubled_words_but_a_doubtful_one_does_not(words):
    affect = fuse(text_feeling(words), voice_feeling("sad"))
    assert (affect.mismatch, behaviour_for(affect.fused).expression) == (True, "gentle")
    doubtful = voice_feeling("sad", 0.9).model_copy(update={"valence": -0.1})
    assert not fuse(text_feeling(words), doubtful).mismatch


def test_a_bright_voice_makes_no_celebration_of_grief():
    affect = fuse(text_feeling("devastated"), voice_feeling("joyful"))
    assert (affect.mismatch, affect.fused.emotion) == (True, "devastated")
    assert affect.fused.valence < 0


def test_smoothing_damps_a_wobble_and_passes_a_change():
    def heard(valence):
        affect = fuse(text_feeling("content"), voice_feeling("neutral"))
        return affect.model_copy(update={"fused": Estimate.of({"content": 1}, valence, 0)})

    assert 0.5 < smoothed(heard(0.6), [heard(0.5)]).fused.valence < 0.58
    assert smoothed(heard(-0.6), [heard(0.5)]).fused.valence == pytest.approx(-0.6, abs=0.01)
    typed = fuse(text_feeling("content"), None)
    assert smoothed(typed, [heard(0.5)]) == typed


@pytest.mark.parametrize("content", [b"", b"[]", b'{"reach": -1}', b'{"raech": 1}', b"\xff"])
def test_a_wrong_fusion_file_names_the_command_that_makes_one(tmp_path, content):
    (tmp_path / "fusion.json").write_bytes(content)
    with pytest.raises(SetupError, match="empathos train fusion"):
        Fusion.load(tmp_path / "fusion.json")


@pytest.mark.parametrize(("voice", "expected"), [("angry", "furious"), ("sad", "devastated")])
def test_the_voice_settles_what_the_words_leave_open(voice, expected):
    torn = dict.fromkeys(EMOTIONS, 0.0) | {"furious": 0.5, "devastated": 0.5}
    affect = fuse(Estimate.of(torn, -0.8, 0.3), voice_feeling(voice))
    assert (affect.fused.emotion, affect.mismatch) == (expected, False)


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_the_robot_answers_a_feeling_and_does_not_mirror_it(emotion):
    behaviour = behaviour_for(text_feeling(emotion, prob=1))
    assert behaviour.intensity > 0
    if SERVING_TABLE[emotion].valence < 0:
        assert behaviour.expression in ("gentle", "calm", "reassuring")
        assert max(behaviour.voice.model_dump().values()) < 1


@pytest.mark.parametrize(
    ("emotion", "expression"), [("furious", "calm"), ("devastated", "gentle"), ("joyful", "joyful")]
)
def test_anger_meets_calm_grief_softness_and_joy_joy(emotion, expression):
    sure, unsure = (behaviour_for(text_feeling(emotion, prob)) for prob in (0.95, 0.4))
    assert sure.expression == unsure.expression == expression
    assert sure.intensity > unsure.intensity
