import json
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from scipy.special import expit

from dialogue_server.agent.agent import SHIPPED_OPINION, Script
from dialogue_server.agent.prompt import Style
from dialogue_server.causality import equations
from dialogue_server.causality.extractor import SHIPPED_EXTRACTOR, Extractor
from dialogue_server.causality.reasoner import SHIPPED_REASONER
from dialogue_server.models import load_agent, load_finder, load_reasoner
from dialogue_server.settings import Settings
from dialogue_server.training.causes import extraction, lessons
from dialogue_server.training.causes.cases import WHOLE, Case, Feeling, reccon, reman
from dialogue_server.training.causes.evaluation import evaluate_causes
from dialogue_server.training.causes.extractor_trainer import (
    ExtractorNetwork,
    ExtractorRecipe,
    fit_extractor,
)
from dialogue_server.training.causes.generation import MODELS, takes_up
from dialogue_server.training.causes.reasoner_trainer import fit_reasoner, log_likelihoods
from dialogue_server.training.causes.reranker_trainer import (
    RerankerRecipe,
    examples_of,
    fit_reranker,
)
from dialogue_server.training.causes.run import add_reranker
from dialogue_server.training.causes.topics import fit_topics
from dialogue_server.training.corpora import Dialogue, Exchange
from model_kit.adapters import AdapterWeights
from model_kit.layers import Layers

SAID, REPLY = "My dachshund died last night.", "I'm so sorry about your dachshund. What a loss."


@pytest.fixture(scope="module")
def finder():
    return load_finder(Settings())


@pytest.fixture(scope="module")
def agent():
    return load_agent(Settings(device="cpu"))


@pytest.fixture(scope="module")
def reasoner(agent, finder):
    return load_reasoner(SHIPPED_REASONER, agent, finder)


@pytest.fixture(scope="module")
def lesson(agent, finder, reasoner):
    return lessons.gather(
        agent, [finder], [Dialogue((Exchange(SAID, "", REPLY),))], reasoner.common
    )[0]


def served(agent, finder, reasoner):
    context, script, body = agent.new_context(), Script("Pepper"), agent.format.body(REPLY)
    reading = agent.read(context, script, SAID)
    guide = reasoner.guide(finder.find(context, script, SAID, reading.affect.emotion), 0)
    prompt = agent.reply_prompt(reading, reading.affect.emotion, Style.CHATS)
    steps = enumerate(zip(*context.run(prompt + body[:-1], scored=len(body)), strict=True))
    return np.array([guide(body[:step], *output)[body[step]] for step, output in steps])


def test_the_reasoner_is_served_as_it_is_trained(agent, finder, reasoner, lesson):
    net = Layers({name: torch.tensor(t) for name, t in reasoner.net.tensors.items()}, torch)
    trained = log_likelihoods(net, lesson, torch.tensor(reasoner.table), reasoner.paths).numpy()
    assert abs(trained - lesson.truth).max() > 0.1
    np.testing.assert_allclose(served(agent, finder, reasoner).sum(), trained.sum(), atol=0.03)


def test_int8_and_torch_steer_alike(agent, finder, reasoner):
    exact = served(load_agent(Settings(device="cpu"), exact=True), finder, reasoner)
    assert abs(served(agent, finder, reasoner) - exact).mean() < 0.15  # nats a token


def test_the_extractor_is_served_as_it_is_trained(finder):
    weights = AdapterWeights.load(SHIPPED_EXTRACTOR, "causes")
    network = ExtractorNetwork(weights, 0, "cpu").eval()
    network.net.tensors |= {name: torch.tensor(t) for name, t in weights.tensors.items()}
    network.centre, network.spread = (network.net.tensors[name] for name in ("centre", "spread"))
    texts = [
        "I had toast. My cat died.",
        "Oh dear. How do you feel?",
        "I feel awful. It is so sad.",
    ]
    other = Case(["I won the race!", texts[1]], [0, 1], [Feeling(1, {})])
    with torch.no_grad():
        logits, _ = network.logits(network.batch([other, Case(texts, [0, 1, 0], [Feeling(2, {})])]))
    served = finder.extractor.logits([*map(finder.extractor.read, texts)], [0, 1, 0], [0, 1])
    np.testing.assert_allclose(expit(served.max(0)), logits[1].sigmoid(), atol=0.005)


def test_the_reranker_learns_from_padded_batches_what_is_then_served(finder):
    extractor, texts = finder.extractor, [SAID, "I see.", "My boss shouted at me. I'm so angry."]
    # The shipped reranker has learned the opposite of these labels.
    feeling = Feeling(2, {0: [WHOLE]}, unknown=(1,), ranked=(0, 2))
    cases = [Case(texts, [0, 1, 0], [feeling]), Case(texts[:1], [0], [Feeling(0, {0: [WHOLE]})])]
    examples = [*examples_of(extractor, extractor.read, cases)]
    fitted = fit_reranker(RerankerRecipe(steps=15, rate=0.02, batch=(4, 1)), [examples] * 2)
    tensors = extractor.weights.tensors | fitted
    taught = Extractor(replace(extractor.weights, tensors=tensors), Settings().cache, 1)
    heard = [*map(extractor.read, texts)], [0, 1, 0], [0, 1]
    before, after = (model.scores(*heard).max(0) for model in (extractor, taught))
    assert (before.argmax(), after.argmax()) == (2, 0)
    assert after[2:].max() < extractor.threshold


@pytest.mark.parametrize("variant", equations.VARIANTS)
def test_each_variant_learns_and_resumes(finder, reasoner, lesson, variant, tmp_path):
    vectors = finder.vectors.of([reasoner.texts[token] for token in reasoner.common])
    topics = {name: reasoner.net.tensors[name] for name in ("topic_in", "topic_out")}
    tensors, again = (
        fit_reasoner([lesson] * 16, vectors, topics, variant, 6, tmp_path, "") for _ in "12"
    )
    net = Layers({name: torch.tensor(tensor) for name, tensor in tensors.items()}, torch)
    table = equations.word_table(net, torch.tensor(vectors))
    assert (
        log_likelihoods(net, lesson, table, equations.VARIANTS[variant]).sum() > lesson.truth.sum()
    )
    assert all(np.array_equal(tensors[name], again[name]) for name in tensors)


def test_topics_learn_which_tokens_answer_which_concepts(agent, finder):
    answers = {"funeral": "sorry", "promotion": "congratulations"}
    corpus = [Dialogue((Exchange(said, "sad", reply),)) for said, reply in answers.items()] * 64
    common = np.array([agent.format.word(reply)[0] for reply in answers.values()])
    net = Layers(fit_topics(corpus, agent.format, finder.vectors, common))
    assert equations.expected_tokens(net, finder.vectors.of([*answers])).argmax(1).tolist() == [
        0,
        1,
    ]


def test_the_extractor_trains_on_every_corpus(corpora, tmp_path):
    start, recipe = AdapterWeights.load(SHIPPED_OPINION, "opinion"), ExtractorRecipe(1, reccon=1)
    weights = fit_extractor(recipe, start, corpora, tmp_path, "cpu")
    assert weights.identity() != start.identity()
    shipped = AdapterWeights.load(SHIPPED_EXTRACTOR, "causes")
    own = {name: shipped.tensors[name] for name in weights.tensors}
    replace(shipped, tensors=own).save(path := tmp_path / "extractor", "causes")
    add_reranker(Settings(data=corpora), RerankerRecipe(2, composed=8, reccon=1, reman=1), path)
    whole = AdapterWeights.load(path, "causes")
    assert (whole.tensors.keys(), whole.identity()) == (shipped.tensors.keys(), shipped.identity())


def test_reccon_has_the_published_pairs(corpora):
    feelings = [feeling for case in reccon(corpora, "test") for feeling in case.feelings]
    causes = sum(len(feeling.causes) for feeling in feelings)
    assert (causes, sum(feeling.line + 1 for feeling in feelings) - causes) == (1767, 5330)
    assert all(WHOLE not in spans for feeling in feelings for spans in feeling.causes.values())


def test_no_reman_sentence_is_on_both_sides(corpora):
    training, test = (
        {part for case in reman(corpora, split) for part in case.lines[0].split(". ") if part[40:]}
        for split in ("train", "test")
    )
    assert test
    assert not training & test


def test_f1_on_paper():
    assert extraction.positive_f1(3, 1, 2, 4) == pytest.approx(6 / 9)
    assert extraction.macro_f1(3, 1, 2, 4) == pytest.approx((6 / 9 + 8 / 11) / 2)


def test_a_reply_takes_up_a_cause_in_any_regular_form():
    assert takes_up(["My dogs died"], "What was your dog called?")
    assert not takes_up(["My dogs died"], "I'm so sorry, my friend.")


def test_the_evaluation_compares_each_model_and_writes_sheets(tmp_path):
    settings = Settings(device="cpu", data=tiny.corpora(tmp_path / "data"))
    evaluate_causes(settings, "test", 2, 1, ["perplexity", "replies", "hops"], tmp_path)
    evaluate_causes(settings, "test", 1, 2, ["bleu"], tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    hops = [report["hops"][f"hop_{hop}"]["concepts"]["value"] for hop in range(3)]
    assert 0 < hops[0] < min(hops[1:])
    perplexity = report["perplexity"]["per_token"]
    assert [*perplexity] == [*report["bleu"]["bleu"]] == [*MODELS]
    lead = perplexity["full"]["value"] - perplexity["no_graph"]["value"]
    assert perplexity["no_graph"]["full_minus_this"]["value"] == pytest.approx(lead, abs=1e-3)
    assert report["replies"]["examples"][0]["full"] in (tmp_path / "sheets/ratings.csv").read_text()
