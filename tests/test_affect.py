import pytest
from fakes import text_feeling, voice_feeling
from hypothesis import given
from hypothesis import strategies as st

from audio_affect.estimator import VOICE_EMOTIONS
from dialogue_server.affect.circumplex import EMOTIONS, SERVING_TABLE
from dialogue_server.affect.estimates import Estimate
from dialogue_server.affect.fusion import fuse
from dialogue_server.conversation.behaviour import behaviour_for

texts = st.builds(text_feeling, st.sampled_from(EMOTIONS), st.floats(0.05, 1))
voices = st.builds(voice_feeling, st.sampled_from(VOICE_EMOTIONS))


@given(texts, voices)
def test_fusion_gives_a_distribution_and_a_place_between_its_inputs(text, voice):
    fused = fuse(text, voice).fused
    assert set(fused.emotions) == set(EMOTIONS)
    assert sum(fused.emotions.values()) == pytest.approx(1, abs=0.005)
    for axis in ("valence", "arousal"):
        low, high = sorted([getattr(text, axis), getattr(voice, axis)])
        assert low <= getattr(fused, axis) <= high


@given(texts)
def test_a_level_voice_does_not_argue_with_the_words(text):
    affect = fuse(text, voice_feeling("neutral"))
    assert (affect.fused.emotion, affect.fused.valence) == (text.emotion, text.valence)
    assert not affect.mismatch


@pytest.mark.parametrize(("voice", "expected"), [("angry", "furious"), ("sad", "devastated")])
def test_the_voice_settles_what_the_words_leave_open(voice, expected):
    torn = dict.fromkeys(EMOTIONS, 0.0) | {"furious": 0.5, "devastated": 0.5}
    affect = fuse(Estimate.of(torn, -0.8, 0.3), voice_feeling(voice))
    assert (affect.fused.emotion, affect.mismatch) == (expected, False)


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_the_robot_answers_a_feeling_and_does_not_mirror_it(emotion):
    behaviour = behaviour_for(text_feeling(emotion, share=1))
    assert behaviour.intensity > 0
    if SERVING_TABLE[emotion].valence < 0:
        assert behaviour.expression in ("gentle", "calm", "reassuring")
        assert max(behaviour.voice.model_dump().values()) < 1


@pytest.mark.parametrize(
    ("emotion", "expression"), [("furious", "calm"), ("devastated", "gentle"), ("joyful", "joyful")]
)
def test_anger_meets_calm_grief_softness_and_joy_joy(emotion, expression):
    sure, unsure = (behaviour_for(text_feeling(emotion, share)) for share in (0.95, 0.4))
    assert sure.expression == unsure.expression == expression
    assert sure.intensity > unsure.intensity
