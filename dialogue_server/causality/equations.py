"""GREC's equations, by the paper's numbers. docs/causes.md says where they depart from it."""

from typing import NamedTuple

from dialogue_server.causality.knowledge import RELATIONS
from dialogue_server.causality.scene import ROLES, Scene
from model_kit.layers import Array, Layers

WIDTH, _GRAPH_LAYERS = 48, 2
_RESTRAINT = 0.1  # at full scale, the graph network learns its few thousand lessons by heart


class Paths(NamedTuple):
    graph: bool
    implicit: bool
    explicit: bool


VARIANTS = {
    "full": Paths(True, True, True),
    "no_causality": Paths(True, False, False),  # a graph that nothing reads: dropout falls alike
    "no_graph": Paths(False, True, True),
    "no_implicit": Paths(True, False, True),
    "no_explicit": Paths(True, True, False),
}


class Thought(NamedTuple):
    """What is worked out once a turn."""

    concepts: Array
    triples: Array
    causality: Array
    expected: Array


def think(net: Layers, scene: Scene, paths: Paths) -> Thought:
    lengthened = net.dropout(scene.vectors) * scene.vectors.shape[1] ** 0.5
    concepts = net.linear("concept", lengthened, WIDTH, 0.3)
    concepts = concepts + net.embedding("role", scene.roles, len(ROLES), WIDTH)
    concepts = concepts + net.product("causeness", scene.causeness, WIDTH)
    relations = net.embedding("relation", scene.relations, len(RELATIONS), WIDTH)
    relations = relations + net.product("strength", scene.strengths, WIDTH)
    for layer in range(_GRAPH_LAYERS):
        concepts, relations = convolve(net, layer, scene, concepts, relations)
    triples = net.join([concepts[scene.sources], relations, concepts[scene.targets]])  # 16
    pooled = scene.triples_of @ triples if paths.graph else scene.causes_of @ concepts  # 8
    gist = net.product("gist", net.dropout(scene.gist), WIDTH, 0.3)
    causality = _RESTRAINT * (causality_vector(net, pooled) + net.tanh(gist))
    topic = scene.vectors[scene.roles != ROLES.index("between")].sum(0)
    implicit = (causality, expected_tokens(net, topic)) if paths.implicit else (0, 0)
    return Thought(concepts, net.product("relevance", triples, WIDTH, 0.3), *implicit)


def expected_tokens(net: Layers, topic: Array) -> Array:
    """From a sum of concepts' vectors, how much likelier each common token is in a reply."""
    return net.tanh(net.normalise(topic) @ net.tensors["topic_in"]) @ net.tensors["topic_out"]


def convolve(
    net: Layers, layer: int, scene: Scene, concepts: Array, relations: Array
) -> tuple[Array, Array]:
    """Equations 1 and 2."""
    width = concepts.shape[1]
    neighbours = scene.incoming @ (concepts[scene.sources] - relations)
    own = net.product(f"self{layer}", concepts, width)
    updated = net.tanh(own + net.product(f"neighbours{layer}", neighbours, width))
    return updated, net.product(f"relations{layer}", relations, width)


def causality_vector(net: Layers, graphs: Array, width: int = WIDTH) -> Array:
    """Equations 9 to 11."""
    ends = []
    for name, order in (("forward", [*graphs]), ("backward", [*graphs][::-1])):
        state = net.weight(f"{name}_start", (width,), 0)
        for graph in order:
            both = net.join([graph, state])
            gates = net.sigmoid(net.linear(f"{name}_gates", both, 2 * width))
            reset, update = gates[:width], gates[width:]
            fresh = net.tanh(net.linear(f"{name}_fresh", net.join([graph, reset * state]), width))
            state = update * state + (1 - update) * fresh
        ends.append(state)
    return net.tanh(net.product("causality", net.join(ends), width))


def decoder_state(net: Layers, states: Array, thought: Thought) -> Array:
    """Equation 13, after the language model, so that its cache holds. A row for each step."""
    return net.tanh(
        net.linear("state", net.dropout(net.normalise(states)), WIDTH, 0.3) + thought.causality
    )


def word_table(net: Layers, vectors: Array) -> Array:
    return net.product("words", vectors, WIDTH, 0.1).T


def shifts(net: Layers, decoder: Array, table: Array, thought: Thought) -> Array:
    """Equation 14: what is added to the common tokens' logits."""
    trust = net.scalar("trust", 0.1) + _RESTRAINT * net.product("trusting", decoder, 1, 0.1)
    return decoder @ table + trust * thought.expected


def flow_scores(net: Layers, scene: Scene, thought: Thought, decoder: Array) -> Array:
    """Equations 15 and 17."""
    return scene.start + net.sigmoid(decoder @ thought.triples.T) @ scene.flow.T


def concept_logits(
    net: Layers, scene: Scene, thought: Thought, decoder: Array, fluency: Array, said: Array
) -> Array:
    """`fluency` is the language model's log probability of starting each concept here."""
    query = _RESTRAINT * net.linear("pointer", decoder, WIDTH, 0.1)
    return (
        net.scalar("flow_weight", 0.3) * flow_scores(net, scene, thought, decoder)
        + query @ thought.concepts.T  # 24
        + net.scalar("fluency_weight", 0.9) * fluency
        + net.scalar("said_weight", -0.5) * said
    )


def gate_and_weights(net: Layers, decoder: Array, logits: Array) -> tuple[Array, Array]:
    """Equations 18 and 19. The gate opens as far as some concept would suit."""
    total = net.log_sum_exp(logits)
    opening = net.product("gate", decoder, 1, 0.1) + net.scalar("gate_bias", -2) + total
    return net.library.exp(-net.library.logaddexp(0 * opening, -opening)), net.softmax(logits)
