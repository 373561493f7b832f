"""The figures that judge the agent, and the calibration that they judge."""

import json

import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from typer.testing import CliRunner

from dialogue_server.affect.circumplex import EMOTIONS, PAPER_TABLE, Point
from dialogue_server.agent.agent import SHIPPED_AGENT
from dialogue_server.agent.appraisal import Evidence, appraise
from dialogue_server.training.agent.calibration import fit_mix
from dialogue_server.training.report.scoring import Outcome
from dialogue_server.training.report.statistics import compare, summarise
from empathos.cli.main import app
from model_kit.adapters import AdapterWeights


def sure_of(emotion, logit):
    return logit * (np.array(EMOTIONS) == emotion)


def outcome(guess, nll=0.0):
    probs = 0.9 * sure_of(guess, 1) + 0.1 * sure_of("sad" if guess == "proud" else "proud", 1)
    point = Point(PAPER_TABLE["sad"].valence + 0.5, PAPER_TABLE["sad"].arousal)
    return Outcome("sad", probs, point, "neutral", nll, tokens=4, words=2)


def test_figures_match_a_worked_example():
    figures = summarise([outcome("sad", 4 * np.log(10))] * 300 + [outcome("proud")] * 100)
    values = {name: f["value"] for name, f in figures.items() if "interval" in str(f)}
    assert values == pytest.approx(
        {
            "accuracy": 0.75,
            "top_3_accuracy": 1,
            "accuracy_at_opening": 0,
            "openings_read_as_neutral": 1,
            "valence_mse": 0.25,
            "arousal_mse": 0,
            "calibration_error": 0.15,
            "perplexity_per_token": 10**0.75,
            "perplexity_per_word": 10**1.5,
        },
        abs=1e-3,
    )
    margin = 1.96 * (0.75 * 0.25 / 400) ** 0.5
    assert figures["accuracy"]["interval"] == pytest.approx(
        [0.75 - margin, 0.75 + margin], abs=0.01
    )
    assert figures["confusion"][EMOTIONS.index("sad")][EMOTIONS.index("proud")] == 100


def test_a_comparison_is_signed_from_the_reference():
    change = compare([outcome("proud", 4 * np.log(1.1))], [outcome("sad")])
    assert (change["accuracy_change"]["value"], change["perplexity_change"]["value"]) == (-1, 0.1)


def test_calibration_cools_an_overconfident_head_and_ignores_a_useless_opinion():
    rng, turns = np.random.default_rng(0), []
    for truth, noise in rng.normal(0, 2, (1500, 2, len(EMOTIONS))):
        label = rng.choice(len(EMOTIONS), p=softmax(truth))
        turns.append((Evidence(2 * truth, np.zeros(4), [noise], None), label))
    mix = fit_mix(AdapterWeights("", {}), turns).tensors["mix.emotion"][0]
    assert mix[:2] == pytest.approx([0.5, 0], abs=0.05)


@given(st.integers(1, 3), st.floats(0, 50))
def test_no_earlier_grief_outweighs_clear_good_news(count, strength):
    news = sure_of("excited", 7.0)
    evidence = Evidence(news, np.zeros(4), [sure_of("devastated", strength)] * count + [news], None)
    estimate, _ = appraise(evidence, AdapterWeights.load(SHIPPED_AGENT).tensors)
    assert estimate.emotion == "excited"


def test_training_then_evaluating_writes_a_whole_report(tmp_path, monkeypatch):
    from dialogue_server.training.report import ablation

    base = str(tiny.causal_model(tmp_path / "base", "llama"))
    short = ablation._SHORT_RUN.model_copy(update={"base_model": base, "frozen_layers": 0})
    monkeypatch.setattr(ablation, "_SHORT_RUN", short)
    common = ["--data", str(tiny.corpora(tmp_path)), "--device", "cpu", "--out", str(tmp_path)]

    def run(*words):
        return CliRunner().invoke(app, [*words, *common], catch_exceptions=False)

    flags = ["--frozen-layers", "0", "--written", "0", "--calibration", "16"]
    run("train", "agent", "--base-model", base, *flags)
    weights = tmp_path / "agent.safetensors"
    assert AdapterWeights.load(weights).tensors["mix.emotion"].shape == (2, 5)
    run("evaluate", "agent", "--agent-weights", str(weights), "--limit", "6")
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert report["baseline"]["dialogue"]["accuracy"]["value"] == 1
    assert abs(report["int8"]["perplexity_change"]["value"]) < 0.03
    assert report["ablation"]["conversations"] == report["situation"]["conversations"] == 6
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;so" in page
    assert "<b>" not in page
    assert {p.stem for p in tmp_path.glob("*.png")} == {"confusion", "circumplex", "reliability"}
