import random

import numpy as np
import pytest
import tiny
import torch
from transformers import AutoModel

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.agent.agent import Script
from dialogue_server.agent.prompt import Style
from dialogue_server.encoders import embedder
from dialogue_server.encoders.classifier import Classifier, sentence_tokenizer
from dialogue_server.models import load_agent
from dialogue_server.safety.second_look import head_logits
from dialogue_server.settings import Settings
from dialogue_server.training.agent.curriculum import plan_steps
from dialogue_server.training.agent.losses import summed_losses
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.sequences import build_tree, collate
from dialogue_server.training.agent.trainer import Trainer
from dialogue_server.training.classifier import Task, fit_classifier
from dialogue_server.training.corpora import Dialogue, Exchange, empathetic_dialogues, neutral_turns
from dialogue_server.training.safety.heads import ensemble, fit_head
from dialogue_server.training.safety.lessons import telling_parts
from dialogue_server.training.safety.thresholds import threshold
from dialogue_server.training.safety.vectors import Vectors
from dialogue_server.training.styles import claims_a_life
from dialogue_server.training.written import rewritten, written_dialogues, written_lines
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tiny.corpora(tmp_path_factory.mktemp("data"))


def recipe_for(base):
    rates = {f"{name}_rate": 5e-3 for name in ("adapter", "emotion", "circumplex", "next_sentence")}
    return Recipe(base_model=str(base), frozen_layers=0, written=0.003, batch_tokens=300, **rates)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return recipe_for(tiny.causal_model(tmp_path_factory.mktemp("base"), "llama"))


def test_the_corpus_is_read_with_its_commas_and_bare_quotes(data):
    dialogues = empathetic_dialogues(data, "train")
    assert len(dialogues) == 40
    assert dialogues[0].exchanges[0].said == 'My "dog, Rex, died.'


def test_a_missing_corpus_names_the_setting(tmp_path):
    with pytest.raises(SetupError, match="EMPATHOS_DATA"):
        empathetic_dialogues(tmp_path, "test")


def test_every_loss_falls(data, recipe, tmp_path):
    trainer = Trainer(recipe, tmp_path, CPU)
    steps = plan_steps(data, recipe, trainer.prompt)
    step = next(s for s in steps if any(tree.choices for batch in s.batches for tree in batch))
    first, *_, last = (trainer.take_step(step._replace(schedule=1)) for _ in range(20))
    assert set(first) == {"reply", "speaker", "next_sentence", "emotion", "circumplex"}
    assert all(last[name] < 0.95 * first[name] for name in first)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_a_step_in_int8_goes_where_one_in_float32_does(data, tmp_path, family):
    def gradient(precision):
        trainer = Trainer(recipe.model_copy(update={"precision": precision}), tmp_path, CPU)
        (trees,) = next(plan_steps(data, recipe, trainer.prompt)).batches
        loss = summed_losses(trainer.network, collate(trees, CPU))["reply"]
        loss.backward()
        adapters = [p for p in trainer.network.model.parameters() if p.requires_grad]
        return loss.item(), torch.cat([p.grad.flatten() for p in adapters])

    recipe = recipe_for(tiny.causal_model(tmp_path / "base", family))
    with torch.compiler.set_stance("force_eager"):  # compiling takes a minute
        (exact_loss, exact), (loss, rounded) = gradient("float32"), gradient("int8")
    assert loss == pytest.approx(exact_loss, rel=0.01)
    assert 0 < (rounded - exact).norm() < 0.1 * exact.norm()


def test_a_resumed_run_ends_where_an_unbroken_one_does(data, recipe, tmp_path):
    unbroken = AdapterWeights.load(Trainer(recipe, tmp_path / "whole", CPU).run(data))
    stopped = Trainer(recipe, tmp_path / "broken", CPU)
    steps = list(plan_steps(data, recipe, stopped.prompt))[:-2]
    for step in steps:
        stopped.take_step(step)
    stopped.save()
    again = Trainer(recipe, tmp_path / "broken", CPU)
    assert again.steps_done == len(steps)
    for name, tensor in AdapterWeights.load(again.run(data)).tensors.items():
        np.testing.assert_allclose(tensor, unbroken.tensors[name], atol=2e-3)
    with pytest.raises(SetupError, match="other settings"):
        Trainer(recipe.model_copy(update={"seed": 1}), tmp_path / "broken", CPU)


def test_a_run_can_start_from_earlier_weights_of_the_same_shape(recipe, tmp_path):
    first = Trainer(recipe.model_copy(update={"seed": 5}), tmp_path, CPU).save()
    again = recipe.model_copy(update={"start_from": first})
    second = AdapterWeights.load(Trainer(again, tmp_path / "second", CPU).save())
    assert second.identity() == AdapterWeights.load(first).identity()
    with pytest.raises(SetupError, match="--rank"):
        Trainer(again.model_copy(update={"rank": 4}), tmp_path / "third", CPU)


def test_a_run_can_retain_a_share_of_where_it_started(data, recipe, tmp_path):
    trainer = Trainer(recipe.model_copy(update={"retained": 0.25}), tmp_path, CPU)
    before = AdapterWeights.load(trainer.save()).tensors
    trainer.take_step(next(plan_steps(data, recipe, trainer.prompt))._replace(schedule=1))
    saved, trained = AdapterWeights.load(trainer.save()).tensors, trainer.network.trained_tensors()
    for name, tensor in trained.items():
        expected = 0.25 * before[name] + 0.75 * tensor.numpy()
        np.testing.assert_allclose(saved[name], expected, atol=3e-4)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_any_causal_model_trains_and_is_served_as_trained(data, tmp_path, family):
    recipe = recipe_for(tiny.causal_model(tmp_path / "base", family))
    trainer = Trainer(recipe.model_copy(update={"epochs": 3}), tmp_path, CPU)
    agent = load_agent(Settings(device="cpu", agent_weights=trainer.run(data)))
    reading = agent.read(agent.new_context(), Script("Pepper"), "I won the race!")
    state = trainer.network.model(torch.tensor([reading.prompt])).last_hidden_state[0, -1]
    trained = trainer.network.heads["emotion"](state).softmax(0).tolist()
    assert [reading.affect.emotions[name] for name in EMOTIONS] == pytest.approx(trained, abs=0.03)
    assert reading.affect.emotion in tiny.TALKS


def test_too_many_frozen_layers_or_no_model_is_named(recipe, tmp_path):
    with pytest.raises(SetupError, match="--frozen-layers"):
        Trainer(recipe.model_copy(update={"frozen_layers": 2}), tmp_path, CPU)
    with pytest.raises(SetupError, match="causal language model"):
        Trainer(recipe.model_copy(update={"base_model": str(tmp_path)}), tmp_path, CPU)


def test_a_classifier_learns_in_torch_and_answers_in_onnx(tmp_path):
    examples = [(texts[0], emotion) for emotion, texts in tiny.TALKS.items()] * 1600
    task = Task(str(tiny.encoder(tmp_path / "base")), 0, 1e-3, tuple(tiny.TALKS), [examples])
    weights = fit_classifier(task, tmp_path / "run.pt", "cpu")
    classifier = Classifier(weights, tmp_path, 1)
    for text, label in examples[:2]:
        logits = classifier.logits(text.upper())
        assert task.labels[logits.argmax()] == label
        assert np.ptp(logits) > 0.3
    assert fit_classifier(task, tmp_path / "run.pt", "cpu").identity() == weights.identity()


def test_the_frozen_encoder_gives_the_published_models_states():
    texts = [
        "I fell over.",
        "It rained all day, so we stayed in and played cards. " * 6,
        "He sat down.",
    ]
    model, tokenize = AutoModel.from_pretrained(embedder.MODEL), sentence_tokenizer(embedder.MODEL)
    for text, vector in zip(
        texts, embedder.Embedder(Settings().cache, 1).vectors(texts), strict=True
    ):
        states = model(torch.tensor([tokenize(text)]), output_hidden_states=True).hidden_states
        expected = torch.cat([states[layer][0].mean(0) for layer in embedder.LAYERS])
        np.testing.assert_allclose(vector, expected.detach().numpy(), atol=1e-3)


def test_a_text_is_encoded_once_even_across_runs(tmp_path):
    class Counting(list):
        def vectors(self, texts):
            self.extend(texts)
            return np.array([[len(text)] for text in texts])

    read = Counting()
    assert Vectors(read, tmp_path).vectors(["three", "two", "three"]).tolist() == [[5], [3], [5]]
    assert Vectors(read, tmp_path).vectors(["four", "two"]).tolist() == [[4], [3]]
    assert read == ["two", "three", "four"]


def test_a_head_learns_what_no_line_divides_beside_an_input_that_never_varies():
    points = np.random.default_rng(0).normal(size=(600, 2)).astype(np.float32)
    labels = (points.prod(1) > 0).astype(int).tolist()
    vectors = np.c_[np.tile(points, 8) * 5 + 20, np.ones(600, np.float32)]
    weights = AdapterWeights("", fit_head("sign", vectors, labels, 32, 40))
    assert np.mean(head_logits(weights, "sign", vectors).argmax(1) == labels) > 0.9


def test_an_ensemble_gives_the_mean_of_its_heads():
    vectors = np.random.default_rng(0).normal(size=(20, 6)).astype(np.float32)
    heads = [fit_head("h", vectors, [0, 1] * 10, 4, 1, seed) for seed in range(2)]
    first, second, both = (
        head_logits(AdapterWeights("", t), "h", vectors) for t in (*heads, ensemble("h", heads))
    )
    assert not np.allclose(first, second)
    assert np.allclose(both, (first + second) / 2, atol=1e-5)


def test_a_threshold_lets_no_more_than_its_share_of_turns_pass():
    scores, shares = np.array([1.0, 4, 2, 3]), np.array([0.4, 0.1, 0.4, 0.1])
    assert [threshold(scores, shares, rate) for rate in (0.05, 0.15, 0.5)] == [4, 3.5, 2.5]


def test_only_the_telling_parts_of_a_post_are_learnt_as_a_crisis():
    def probs_of(texts):
        return np.array([[0, 0.9 if "end it" in text else 0.1] for text in texts])

    post = "The bus was late again. " * 14 + "I want to end it."
    parts = telling_parts([post], probs_of)
    assert ("I want to end it.", "crisis") in parts
    assert all("end it" in text for text, _ in parts)
    assert telling_parts(["So tired."], probs_of) == [("So tired.", "crisis")]


def test_no_held_out_neutral_turn_is_trained_on(data):
    assert neutral_turns(data, "test") == ["Where is the bank?", "Turn left for test."]
    assert neutral_turns(data, "train") == ["Turn left for train."]


@pytest.mark.parametrize(
    ("reply", "life"),
    [
        ("I'm so sorry about your dog. How old was he?", False),
        ("Oh my goodness. What happened?", False),
        ("My dog died too.", True),
    ],
)
def test_a_reply_that_tells_of_a_life_is_counted(reply, life):
    assert claims_a_life(reply) == life


def test_the_served_style_learns_from_no_human_listener(recipe, tmp_path):
    prompt = Trainer(recipe, tmp_path, CPU).prompt
    exchanges = (
        Exchange("It died.", "sad", "Mine too.", "So sorry."),
        Exchange("Yes.", "sad", "Oh."),
    )
    tree = build_tree(Dialogue(exchanges), prompt, ["Oh."], random.Random(0))
    says, learned = prompt.opening(Style.SAYS), []
    for index in tree.predicted:
        path, parent = [], tree.parents[index]
        while parent >= 0:
            path, parent = [tree.tokens[parent], *path], tree.parents[parent]
        if any(path[start : start + len(says)] == says for start in range(len(path))):
            learned.append(tree.tokens[index])
    assert learned == prompt.body("So sorry.")


def test_every_written_reply_finds_its_conversation(corpora):
    dialogues = rewritten(empathetic_dialogues(corpora, "train"))
    found = {dialogue.id for dialogue in dialogues if dialogue.exchanges[0].own_reply}
    assert len(found) == len(written_lines("replies/*"))


def test_written_dialogues_are_chosen_by_file():
    both = written_dialogues("identity limit*")
    assert both == written_dialogues("identity") + written_dialogues("limits")
    with pytest.raises(SetupError, match=r"no identitty\.txt"):
        written_dialogues("limits identitty")


def test_written_examples_use_known_emotions():
    emotions = {e.emotion for dialogue in written_dialogues() for e in dialogue.exchanges}
    assert {"neutral", "sad"} < emotions <= set(EMOTIONS)
