"""Learning from a study, with a tiny model, and switching to the result."""

import pytest
import tiny
import torch
from lab import Lab

from dialogue_server.settings import Settings
from dialogue_server.store.reviews import Review
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.trainer import Trainer
from dialogue_server.training.study.lessons import held_out_of, lessons_by_participant
from dialogue_server.training.study.run import retrain
from dialogue_server.training.study.verdict import Pair, Verdict
from dialogue_server.versions import learners_of, switch_agent, switch_back, with_switched_agent
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError


def reviewed_talk(lab, person, *texts):
    session_id = lab.talk(person, *texts)
    for index in range(1, len(texts) + 1):
        lab.store.reviews.put(session_id, index, Review(emotion="proud", reply="Well done!"))
    return session_id


def test_only_consented_reviewed_turns_before_any_crisis_are_lessons(store):
    lab = Lab(store)
    willing = lab.enrol(training=True)
    session_id = reviewed_talk(lab, willing, "Noted", "Kept", "crisis", "After")
    store.reviews.put(session_id, 1, Review(note="Only a note"))
    lab.talk(willing, "Not reviewed")
    reviewed_talk(lab, lab.enrol(), "No consent")
    ((person, (lesson,)),) = lessons_by_participant(store, "pilot").items()
    assert (person, lesson.said, lesson.emotion, lesson.reply) == (
        willing,
        "Kept",
        "proud",
        "Well done!",
    )
    with pytest.raises(SetupError, match="It takes two"):
        held_out_of([person])


def test_retraining_moves_the_model_towards_the_corrections(store, tmp_path):
    lab, data = Lab(store), tiny.corpora(tmp_path / "data")
    for _ in range(4):
        reviewed_talk(lab, lab.enrol(training=True), *["I am so very chuffed today."] * 10)
    rates = {f"{name}_rate": 5e-3 for name in ("adapter", "emotion")} | {"written": 0.003}
    base = str(tiny.causal_model(tmp_path / "base", "llama"))
    recipe = Recipe(base_model=base, frozen_layers=1, rank=8, batch_tokens=300, **rates)
    switch_agent(
        tmp_path, start := Trainer(recipe, tmp_path / "first", torch.device("cpu")).run(data)
    )
    settings, out = Settings(home=tmp_path, data=data, device="cpu"), tmp_path / "run"
    verdict = retrain(settings, "pilot", rates | {"epochs": 1}, out, "cpu", 4)
    assert (verdict.lessons, verdict.held_out_turns, verdict.public_conversations) == (30, 10, 4)
    assert not set(verdict.held_out) & set(verdict.learned_from)
    assert verdict.label_probability.retrained > 2 * verdict.label_probability.present
    assert verdict.reply_perplexity.retrained < verdict.reply_perplexity.present
    assert (
        AdapterWeights.load(out / "agent.safetensors").identity()
        != AdapterWeights.load(start).identity()
    )
    assert learners_of(out / "agent.safetensors") == sorted(verdict.learned_from)
    assert not list(out.rglob("*.converted"))
    assert b"chuffed" not in b"".join(path.read_bytes() for path in out.rglob("*.*"))


GOOD = Verdict(
    learned_from=["a"],
    held_out=["b"],
    lessons=60,
    held_out_turns=20,
    label_accuracy=Pair(40, 60),
    label_probability=Pair(20, 30),
    reply_perplexity=Pair(30, 10),
    public_conversations=1000,
    public_accuracy=Pair(54.1, 53.1),
    public_change_interval=(-2, 0),
    state_similarity=0.99,
)


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ({"public_accuracy": Pair(54.1, 53.0)}, "loses 1.1 points"),
        ({"label_accuracy": Pair(40, 35)}, "fewer held-out labels"),
        ({"reply_perplexity": Pair(30, 31)}, "no nearer"),
        ({"held_out_turns": 9}, "too few"),
    ],
)
def test_the_verdict_names_what_speaks_against_switching(change, objection):
    assert GOOD.objections() == []
    (found,) = GOOD.model_copy(update=change).objections()
    assert objection in found


def test_switching_and_going_back_retrace_each_other(tmp_path):
    def served():
        path = with_switched_agent(Settings(home=tmp_path)).agent_weights
        return path and AdapterWeights.load(path).base_model

    for name in ("first", "second", "second"):
        if served() != name:
            AdapterWeights(name, {}).save(tmp_path / "run.safetensors")
        switch_agent(tmp_path, tmp_path / "run.safetensors")
    (tmp_path / "run.safetensors").write_text("notes")
    with pytest.raises(SetupError, match="Cannot read"):
        switch_agent(tmp_path, tmp_path / "run.safetensors")
    for name in ("second", "first"):
        assert served() == name
        switch_back(tmp_path)
    assert served() is None
    with pytest.raises(SetupError, match="nothing to go back"):
        switch_back(tmp_path)
