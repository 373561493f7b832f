"""Training and scoring the voice and fusion, on a few clips."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fakes import text_feeling, voice_estimate, voice_feeling
from typer.testing import CliRunner

from audio_affect.estimator import INTERVAL_80, VoiceEstimator
from audio_affect.head import PORTRAYALS
from audio_affect.sound import RATE
from dialogue_server.affect.circumplex import Point
from dialogue_server.affect.fusion import Fusion
from dialogue_server.models import load_listener
from dialogue_server.settings import Settings
from dialogue_server.training.fusion.fitting import fitted
from dialogue_server.training.fusion.pairs import RATED, Pair
from dialogue_server.training.fusion.run import scores
from dialogue_server.training.voice.calibration import log_widening
from dialogue_server.training.voice.degradation import shifted
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.listening import hear_stranger
from dialogue_server.training.voice.own_manifest import own_recordings
from dialogue_server.training.voice.recordings import Recording, by_person, recordings, samples_of
from dialogue_server.training.voice.scoring import Heard, figures, heard_by
from dialogue_server.training.voice.targets import heard_probs
from empathos.cli.main import app
from model_kit.errors import SetupError

HEADINGS = "path,speaker,valence,arousal\n"


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/zoë.wav").touch()

    def read(content):
        (tmp_path / "list.csv").write_bytes(content.encode("utf-8", "surrogateescape"))
        return own_recordings(tmp_path / "list.csv")

    return read


@pytest.mark.parametrize(
    "content",
    [
        HEADINGS + "clips/zoë.wav,p1,-0.5,0.25",
        "\ufeffPath;Speaker;Valence;Arousal\r\nclips\\zoë.wav;P1;-0,5;0,25\r\n;;;\r\n",
        "Study\n\n arousal\tnotes\tvalence\tspeaker\tpath\n.25\tok\t\u22120.5\tp1 \tclips/zoë.wav",
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(listed, tmp_path, content):
    (clip,) = listed(content)
    assert (clip.path, clip.speaker, clip.point) == (tmp_path / "clips/zoë.wav", "p1", (-0.5, 0.25))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADINGS + "clips/zoë.wav,p1,7,0", "row 2: valence is '7'"),
        (HEADINGS + "clips/zoë.wav,p1,0,nan", "row 2: arousal"),
        (HEADINGS + "clips/zoë.wav,p1,0,5,0,2", "more cells than headings"),
        (HEADINGS + "clips/zoë.wav,,0,0", "speaker is missing"),
        (HEADINGS + "clips/zoë.wav,p1,0,0\n" * 2, "row 3: .* twice"),
        (HEADINGS + "gone.wav,p1,0,0", "no file"),
        (HEADINGS + "clips/zo\udceb.wav,p1,0,0", "UTF-8"),
        ("path,speaker,emotion\nclips/zoë.wav,p1,grumpy", "'grumpy'"),
        ("file,who\n", "`path` and `speaker`"),
        (HEADINGS, "no recordings"),
    ],
)
def test_a_bad_manifest_is_named(listed, content, cause):
    with pytest.raises(SetupError, match=cause):
        listed(content)


def test_a_target_blends_intent_intensity_and_votes():
    row = {"emotion": "anger", "intensity": "low", "voice_n": "10"}
    probs = heard_probs(row | {"voice_anger": "0.2", "voice_disgust": "0.8"})
    found = {name: prob for name, prob in zip(PORTRAYALS, probs, strict=True) if prob}
    assert found == pytest.approx({"angry": 0.4, "disgusted": 0.4, "neutral": 0.2})


def test_a_shift_raises_the_pitch_and_keeps_the_pace():
    higher = shifted(np.sin(2 * np.pi * 200 * np.arange(2 * RATE) / RATE), 1.25)
    assert len(higher) == pytest.approx(2 * RATE, rel=0.03)
    assert np.abs(np.fft.rfft(higher, RATE)).argmax() == pytest.approx(250, abs=2)


def test_intervals_are_widened_for_the_worst_corpus_and_more_if_its_speakers_differ():
    def widening(*corpora):
        misses = [[np.full((5, 2), INTERVAL_80 * miss) for miss in own] for own in corpora]
        return np.exp(log_widening(misses))[0]

    assert widening([0.5, 0.5]) == 1
    assert widening([0.5, 0.5], [1.2, 1.2]) == pytest.approx(1.2, abs=0.01)
    assert widening([0.9, 1.2]) > widening([0.9, 1.2] * 8) > 1.25


def test_accuracy_is_unweighted_and_coverage_counts_targets_inside_the_interval():
    voice = replace(voice_estimate("sad", error=0.1), valence=0, arousal=0)
    truths = [("sad", Point(0.12, 0.5))] * 3 + [("angry", Point(0.13, 0))]
    found = figures([Heard(Recording(Path(), "c", "s", *truth), voice) for truth in truths])
    assert [found[f"{axis}_coverage"] for axis in ("valence", "arousal")] == [0.75, 0.25]
    assert found["accuracy"] == 0.5


def test_fitting_learns_which_side_knows_which_axis():
    sides = [
        (text_feeling(words), voice_feeling(voice))
        for words in ("sad", "furious", "annoyed", "terrified")
        for voice in ("sad", "angry", "afraid")
    ]
    pairs = [Pair(RATED, t, v, Point(v.valence, t.arousal), None) for t, v in sides]
    before, after = (scores(f, pairs)[RATED]["fused"] for f in (Fusion(), fitted(pairs, Fusion())))
    for axis in ("valence_RMSE", "arousal_RMSE"):
        assert after[axis] < before[axis] / 2


def test_scoring_hears_what_serving_does(corpora):
    settings, clip = Settings(data=corpora, device="cpu"), recordings(corpora, "crema-d")[0]
    listener = load_listener(settings)
    served = hear_stranger(listener, clip, samples_of(clip.path)).voice
    (scored,) = heard_by(listener.estimator, Library(settings), [clip])
    assert scored.point == pytest.approx([served.valence, served.arousal], abs=0.01)
    assert scored.voice.emotions == pytest.approx(served.emotions, abs=0.01)


def test_a_lab_trains_and_scores_on_its_own_recordings(corpora, tmp_path, monkeypatch):
    monkeypatch.setenv("EMPATHOS_DATA", str(corpora))
    monkeypatch.chdir(tmp_path)
    clips = [c for c in recordings(corpora, "crema-d") if c.emotion in ("angry", "sad")]
    rows = [
        f"{c.path},{c.speaker},{c.point.valence},{c.point.arousal},{c.emotion}"
        for own in list(by_person(clips).values())[:3]
        for c in own[:4]
    ]
    Path("own.csv").write_text("\n".join(["path,speaker,valence,arousal,emotion", *rows]), "utf-8")
    own = "--manifest", "own.csv", "--corpus", "own"
    training = "train", "voice", *own, "--copies", 1, "--steps", 12, "--readings", 0
    run(*training)
    heads = {path: path.stat().st_mtime_ns for path in Path("runs/voice/heads").iterdir()}
    run(*training)
    assert {path: path.stat().st_mtime_ns for path in Path("runs/voice/heads").iterdir()} == heads
    weights = Path("runs/voice/voice.safetensors")
    assert [len(head.speakers) for head in VoiceEstimator.load(weights).heads] == [2] * 6

    run("evaluate", "voice", *own, "--voice-weights", weights, "--part", "folds")
    clean = json.loads(Path("runs/voice-report/report.json").read_text())["folds"]["own"]["clean"]
    assert (clean["clips"], clean["speakers"]) == (12, 3)
    assert clean["arousal_r"] > 0.5
    assert Path("runs/voice-report/own.png").exists()

    assert "rated, fused" in run("evaluate", "fusion", *own, "--voice-weights", weights)
