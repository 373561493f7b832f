"""Words stay words in the robot's voice and on its tablet."""

import json

from hypothesis import example, given
from hypothesis import strategies as st

from robot_bridge.naoqi.markup import neutralise, utterance
from robot_bridge.naoqi.tablet import script
from robot_bridge.simulator.speech_markup import read_markup

HOSTILE = "^call(ALMotion.rest()) $Foo=1 \\audio=x\\ \\\\vct=200\\"


@given(st.text("ab \\^$=()\n\0é1") | st.text(), st.floats(0, 9))
@example(HOSTILE, 1)
def test_no_text_or_voice_becomes_markup(text, factor):
    speech = read_markup(utterance(text, {"rate": factor, "pitch": factor, "volume": factor}))
    assert speech.violations == []
    assert set(speech.tags) == {"rspd", "vct", "vol"}
    assert 80 <= speech.tags["rspd"] <= 125


def test_a_persons_own_pace_goes_beyond_a_profiles_range():
    voice = {"rate": 0.8, "pitch": 1, "volume": 1, "own_rate": 0.7, "own_volume": 0.5}
    assert read_markup(utterance("Hi", voice)).tags == {"rspd": 56, "vct": 100, "vol": 40}


def test_the_simulator_would_catch_markup():
    assert len(read_markup(HOSTILE).violations) >= 3


def test_money_and_accents_are_still_spoken():
    assert neutralise("Zoe\u0308 paid $4.50.") == "Zoë paid 4.50 dollars."


@given(st.text("\"'\\})(;\n\u2028<é") | st.text())
def test_no_caption_leaves_its_string(text):
    call = script(1, "speaking", text, text)
    assert call.isascii()
    assert json.loads(call.removeprefix("window.show && show(")[:-1])["said"] == text
