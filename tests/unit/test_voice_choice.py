"""Which files --voice names. tests/e2e/test_client.py hears a voice that is given as a file."""

import pytest

from audio_affect.synthesis import MODEL, SPEAKERS, Synthesiser, hub_files
from model_kit.errors import SetupError


def test_a_full_name_is_found_where_piper_keeps_it():
    assert hub_files("en_GB-cori-high") == hub_files("cori")
    assert hub_files(None)[0] == (MODEL, SPEAKERS["ljspeech"])
    place = "en/en_GB/northern_english_male/medium/en_GB-northern_english_male-medium.onnx.json"
    assert hub_files("en_GB-northern_english_male-medium")[1] == (MODEL, place)
    assert hub_files("voices/en_GB-cori-high.onnx") == []


def test_a_voice_that_cannot_be_used_gets_its_cause(tmp_path):
    for name in "alone.onnx", "broken.onnx", "broken.onnx.json":
        (tmp_path / name).write_text("<html>Not found</html>")
    causes = {
        "Cori": "nor a name such as",
        "en_GB-nobody-low": "has the voice en_GB-nobody-low",
        str(tmp_path / "alone.onnx"): "alone.onnx.json is missing",
        str(tmp_path / "broken.onnx"): "not a Piper voice",
    }
    for voice, cause in causes.items():
        with pytest.raises(SetupError, match=cause):
            Synthesiser(voice)
