"""GREC's algorithm and equations, on a graph small enough to work out on paper:

dog ──▶ pet ──▶ sad
died ─▶ pet
died ─▶ loss ─▶ sad
"""

from math import exp, log, tanh

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from dialogue_server.causality import equations
from dialogue_server.causality.equations import VARIANTS, Thought
from dialogue_server.causality.explanation import Cause
from dialogue_server.causality.finder import Explained, Finding
from dialogue_server.causality.graphs import Graph, build_graph
from dialogue_server.causality.knowledge import Edge
from dialogue_server.causality.reasoner import Reasoner, ReasonerWeights
from dialogue_server.causality.scene import Scene, scene_of
from dialogue_server.training.learner import Learner
from model_kit.layers import Layers
from model_kit.torch_layers import TorchLayers

EDGES = {
    "dog": {"pet": 0.5, "bone": 0.5},
    "died": {"loss": 0.8, "pet": 0.1},
    "loss": {"sad": 0.9, "died": 0.9},
    "pet": {"sad": 0.3},
    "sad": {"tears": 1},
    "bone": {"marrow": 1},
}
LIKE_SAD = {"sad": 1, "loss": 0.8, "pet": 0.6}
TOKENS = ["\n", " dog", " died", " sad", " loss", " p", "et", "ig", " the"]


class Knowledge:
    def neighbours(self, word):
        return [Edge(0, *edge) for edge in EDGES.get(word, {}).items()]


class Vectors:
    def of(self, words):
        cosines = np.array([LIKE_SAD.get(word, 0) for word in words], np.float32)
        return np.stack([cosines, np.sqrt(1 - cosines**2)], axis=1)


class Format:
    def token_texts(self):
        return TOKENS

    def word(self, word):
        return [5, 6] if word == "pet" else [TOKENS.index(f" {word}")]


def graph_of(causes=("dog", "died"), hops=2):
    return build_graph([*causes], ["sad"], Knowledge(), Vectors(), hops, neighbours=2)


def finding_of(*graphs):
    causes = [Cause(text="My dog died", turn=1, score=0.9)]
    return Finding(causes, [Explained("I am sad", causes, g) for g in graphs], np.ones(2))


def sigmoid(value):
    return 1 / (1 + exp(-value))


def layers(**weights):
    return Layers({name: np.array(value, float) for name, value in weights.items()})


@pytest.fixture
def scene():
    return scene_of(finding_of(graph_of()), Vectors())


def test_algorithm_1_keeps_the_neighbours_most_like_the_feeling_and_stops_at_it():
    graph = graph_of(hops=3)
    assert [*graph.roles] == ["dog", "died", "sad", "loss", "pet"]
    assert [*graph.roles.values()] == ["cause", "cause", "emotion", "between", "between"]
    links = [f"{triple.source} {triple.target}" for triple in graph.triples]
    assert links == ["died loss", "dog pet", "died pet", "loss sad", "pet sad"]
    assert graph.path(["dog", "died"], "sad") == ["died", "loss", "sad"]
    assert graph.path(["dog"], "sad") == ["dog", "pet", "sad"]
    assert graph_of(hops=1).path(["dog"], "sad") == []


@pytest.mark.parametrize("causes", [[], ["zorblax"]])
def test_no_known_cause_word_gives_a_graph_without_links(causes):
    assert graph_of(causes) == Graph(dict.fromkeys(causes, "cause") | {"sad": "emotion"}, [])


def test_equations_1_and_2(scene):
    net = layers(self0=[[0.1]], neighbours0=[[0.2]], relations0=[[3]])
    concepts, relations = np.c_[[1.0, 2, 3, 4, 5]], np.c_[[1.0, 0, 1, 2, 0]]
    concepts, relations = equations.convolve(net, 0, scene, concepts, relations)
    sad, loss, pet = 0.3 + 0.2 * (2 + 5) / 2, 0.4 + 0.2 * 1, 0.5 + 0.2 * (1 + 1) / 2
    assert concepts[:, 0] == approx(np.tanh([0.1, 0.2, sad, loss, pet]))
    assert relations[:, 0] == approx([3, 0, 3, 6, 0])


def test_equations_8_and_16_pool_each_graph_by_itself():
    scene = scene_of(finding_of(graph_of(), graph_of(["pet"])), Vectors())
    ends = np.c_[scene.sources, scene.targets]
    assert ends.tolist() == [[1, 3], [0, 4], [1, 4], [3, 2], [4, 2], [5, 6]]
    assert scene.triples_of @ ends == approx(np.array([[9 / 5, 15 / 5], [5, 6]]))


def test_equations_9_to_11():
    cell = {"start": [0], "gates": np.zeros((2, 2)), "gates_bias": [0, log(3)]}
    cell |= {"fresh": [[1], [2]], "fresh_bias": [0]}
    both = {f"{way}_{name}": w for way in ("forward", "backward") for name, w in cell.items()}

    def last(first, second):  # the reset gate is 1/2, and the update gate 3/4
        state = tanh(first) / 4
        return 3 * state / 4 + tanh(second + state) / 4

    vector = equations.causality_vector(layers(**both, causality=[[1], [10]]), np.c_[[1, -2]], 1)
    assert vector == approx([tanh(last(1, -2) + 10 * last(-2, 1))])


def test_equation_13_adds_the_causality_vector():
    net, thought = layers(state=[[1], [0]], state_bias=[0]), Thought(None, None, 0.5, None)
    assert equations.decoder_state(net, np.array([[3.0, -3]]), thought) == approx(tanh(1.5))


def test_equations_15_and_17(scene):
    thought = Thought(None, np.c_[[log(3), 0, -log(3), 0, log(3)]] / 2, None, None)
    loss, pet = 0.8 + 0.75, ((0.8 + 0.5) + (0.8 + 0.25)) / 2
    sad = ((0.8 * loss + 0.5) + (0.8 * pet + 0.75)) / 2
    scores = equations.flow_scores(layers(), scene, thought, np.array([[2.0]]))
    assert scores[0] == approx([1, 1, sad, loss, pet])


def test_equations_18_and_19():
    net = layers(gate=[[2]], gate_bias=[-1])
    gate, weights = equations.gate_and_weights(net, np.array([[0.25]]), np.log([[1.0, 3]]))
    assert weights[0] == approx([0.25, 0.75])
    assert gate == approx(sigmoid(0.5 - 1 + log(4)))


def reasoner(variant="full", library=Layers, **weights):
    """With random weights, but for those given."""
    torch.manual_seed(0)
    net, scene = Learner("cpu", 0), scene_of(finding_of(graph_of()), Vectors())
    scene = Scene(*map(torch.from_numpy, scene))
    net.tensors |= {"topic_in": torch.randn(2, 1), "topic_out": torch.randn(1, 2)}
    thought = equations.think(net, scene, VARIANTS[variant])
    decoder = equations.decoder_state(net, torch.ones(1, 3), thought)
    logits = equations.concept_logits(net, scene, thought, decoder, 0, 0)
    equations.gate_and_weights(net, decoder, logits)
    equations.shifts(net, decoder, equations.word_table(net, torch.ones(2, 2)), thought)
    tensors = {
        name: np.full(tensor.shape, weights[name], "f4") if name in weights else tensor.numpy()
        for name, tensor in net.trained_tensors().items()
    }
    weights = ReasonerWeights(tensors | {"common_tokens": np.array([0, 8])}, variant, "")
    return Reasoner(weights, Format(), Vectors(), library)


def probs(guide, reply):
    return np.exp(guide(reply, np.ones(3, "f4"), np.zeros(len(TOKENS), "f4")))


def test_equation_14_shifts_the_common_tokens():
    learned = {"state": 0, "state_bias": 99, "words": log(2) / equations.WIDTH}
    expected = {"topic_in": 99, "topic_out": 2 * log(3), "trust": 0.5, "trusting": 0}
    shifting = reasoner("no_explicit", **learned, **expected)
    assert probs(shifting.guide(finding_of(graph_of())), []) == approx(
        np.array([6, 1, 1, 1, 1, 1, 1, 1, 6]) / 19, rel=1e-4
    )


def test_equation_20_and_a_concept_of_two_tokens():
    nothing = dict.fromkeys(
        ["words", "flow_weight", "fluency_weight", "said_weight", "gate", "topic_out"], 0
    )
    guide = reasoner(**nothing, pointer=0, gate_bias=log(9 / 5)).guide(finding_of(graph_of()), 0)
    plain, concept = 0.1 / 9, 0.1 / 9 + 0.9 / 5  # the gate is 0.9, and the five concepts equal
    first = np.array([plain, *[concept] * 5, plain, plain, plain])
    assert probs(guide, []) == approx(first, rel=1e-4)
    was_pet = (0.9 / 5) / concept
    second = (1 - was_pet) * first + was_pet * (np.array(TOKENS) == "et")
    assert probs(guide, [5]) == approx(second, rel=1e-4)
    assert probs(guide, [5, 6]) == approx(first, rel=1e-4)
    step = guide.steps([5, 6])[0]
    assert (step.token, step.gate, step.weights["pet"]) == (" p", 0.9, 0.2)


@pytest.mark.parametrize("variant", VARIANTS)
@given(reply=st.lists(st.integers(0, 8), max_size=6), known=st.booleans())
def test_every_step_is_a_distribution(variant, reply, known):
    graph = graph_of(hops=2 * known)
    guide = reasoner(variant, gate_bias=2).guide(finding_of(graph, graph))
    for count in range(len(reply) + 1):
        assert probs(guide, reply[:count]).sum() == approx(1, abs=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_only_a_model_without_causality_ignores_the_graph(variant):
    model, hops = reasoner(variant), 2 * VARIANTS[variant].graph
    one, other = (probs(model.guide(finding_of(graph_of([w], hops))), []) for w in ("died", "loss"))
    assert np.array_equal(one, other) == (variant == "no_causality")


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("hops", [0, 2])
def test_the_decoder_steers_alike_on_a_torch_device(variant, hops):
    models = reasoner(variant), reasoner(variant, lambda tensors: TorchLayers(tensors, "cpu"))
    plain, on_device = (model.guide(finding_of(graph_of(hops=hops))) for model in models)
    for reply in [], [5], [5, 6]:
        assert probs(on_device, reply) == approx(probs(plain, reply), rel=1e-4)
