"""The picture of a turn's reasoning, read back from its SVG."""

import re
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.causality.explanation import CausalityGraph, Explanation, Link, Step
from empathos.explain.drawing import BLUE, GREEN, GREY, RED, draw
from empathos.explain.excerpt import ROLES
from empathos.explain.lettering import wrapped

PATH = ["dog", "pet", "loss", "devastated"]
TOKENS = ["Oh", ",", " your", " Dog", "!", " Such", " heart", "break", " is", " petty", "."]
REPLY = "".join(TOKENS)


def graph(concepts, pairs=(), clause="I am devastated", causes=("my dog died",)):
    links = [Link(source=source, relation="Causes", target=target) for source, target in pairs]
    return CausalityGraph(clause=clause, causes=list(causes), concepts=concepts, links=links)


def crowded():
    extras = [f"extra{n}" for n in range(60)]
    concepts = dict.fromkeys([*extras, "heartbreak", *PATH], "between")
    pairs = [("dog", c) for c in [*extras, "pet"]] + [("pet", "loss"), ("loss", "devastated")]
    return graph(concepts | {"dog": "cause", "devastated": "emotion"}, pairs)


def picture(graphs, steps=(), heard="My dog died", reply=REPLY):
    return ElementTree.fromstring(draw(Explanation(graphs=graphs, steps=steps), heard, reply))


def texts(element):
    return [text.text or "" for text in element.findall("{*}text")]


def circles(panel):
    return {circle[0].text: circle.attrib for circle in panel.findall("{*}circle")}


def arrows(panel):
    return {path[0].text: path.get("d") for path in panel.findall("{*}path")}


@pytest.fixture
def panels():
    gates = {",": 0.5, " is": 0.6, ".": 0.4}
    steps = [
        Step(token=t, gate=gates.get(t, 0.1), weights={"dog": 0.1, "extra59": (n + 1) / 20})
        for n, t in enumerate(TOKENS)
    ]
    return picture([crowded(), graph({})], steps).findall("{*}g")


def test_panels_are_the_steps_that_say_a_concept_or_have_the_highest_gate(panels):
    assert [texts(panel)[:2] for panel in panels] == [
        ["Oh,", "gate 0.50"],
        ["Oh, your Dog", "gate 0.10"],
        ["Oh, your Dog! Such heartbreak", "gate 0.10"],
        ["Oh, your Dog! Such heartbreak is", "gate 0.60"],
    ]


def test_a_concept_turns_green_once_it_is_said_as_a_whole_word(panels):
    names = "dog", "heartbreak", "pet", "devastated"
    assert [[circles(panel)[name]["fill"] for name in names] for panel in panels] == [
        [RED, GREY, GREY, BLUE],
        [GREEN, GREY, GREY, BLUE],
        [GREEN, GREEN, GREY, BLUE],
        [GREEN, GREEN, GREY, BLUE],
    ]


def test_areas_follow_weights_on_one_scale(panels):
    areas = [float(circles(p)[name]["r"]) ** 2 for name in ("dog", "extra59") for p in panels]
    assert [area / areas[0] for area in areas] == pytest.approx([1] * 5 + [2, 3.5, 4.5], rel=0.01)


def test_each_panel_shows_the_same_piece_with_the_path_from_left_to_right(panels):
    positions = [{n: (float(c["cx"]), c["cy"]) for n, c in circles(p).items()} for p in panels]
    assert all(position == positions[0] for position in positions)
    assert len(positions[0]) <= 14
    dog, pet, loss, devastated = (positions[0][name][0] for name in PATH)
    assert dog < pet == loss < devastated
    drawn = arrows(panels[0])
    assert {"dog Causes pet", "pet Causes loss", "loss Causes devastated"} <= drawn.keys()
    xs = [float(x) for x in re.findall(r"[\d.]+", drawn["loss Causes devastated"])[::2]]
    assert loss < xs[0] < xs[-1] < devastated


def test_a_reply_in_fixed_words_gets_one_panel_for_each_graph():
    svg = picture([graph({"ice_cream": "cause"}), crowded()], reply="No ice cream?")
    first, _ = svg.findall("{*}g")
    assert circles(first)["ice cream"]["fill"] == GREEN
    assert {"I am devastated", "my dog died", "said in the reply"} <= {*texts(svg)}


def test_without_concepts_the_turn_is_still_shown_as_text():
    svg = picture([graph({})], heard='<script>"a" & b\x1b\0\ud800</script>')
    assert not svg.findall(".//{*}circle")
    assert {r'<script>"a" & b\x1b\x00\ud800</script>', REPLY} <= {*texts(svg)}


def test_long_text_is_cut_at_the_end_that_matters_less():
    assert wrapped("one one one one and", 5, 2) == ["one one", "one on…"]
    assert wrapped("one one one one and", 5, 2, keep_end=True) == ["…ne one", "one and"]
    assert wrapped("one one and", 5, 2, keep_end=True) == ["one one", "and"]


@st.composite
def turns(draw):
    words = st.text("Wi <&\0", min_size=1, max_size=6) | st.integers(9, 70).map("W".__mul__)
    concepts = draw(st.dictionaries(words, st.sampled_from(ROLES), min_size=1, max_size=20))
    names = st.sampled_from(list(concepts))
    pairs = draw(st.lists(st.tuples(names, names | words)))
    probs = st.floats(0, 1)
    steps = st.builds(Step, token=names | words, gate=probs, weights=st.dictionaries(names, probs))
    return graph(concepts, pairs, draw(st.text())), draw(st.lists(steps, max_size=5))


def box(text):
    """W is an em wide at most."""
    x, y, size = (float(text.get(name)) for name in ("x", "y", "font-size"))
    width = size * sum(1 if letter == "W" else 0.3 for letter in text.text or "")
    left = x - width * {"middle": 0.5, "end": 1}.get(text.get("text-anchor"), 0)
    return left, y - 0.8 * size, left + width, y + 0.2 * size


@given(turns())
def test_labels_stay_in_their_panel_clear_of_each_other_and_of_circles(turn):
    drawn, steps = turn
    panels = picture([drawn], steps, reply="".join(s.token for s in steps)).findall("{*}g")
    assert len(panels) == min(4, len(steps) or 1)
    for panel in panels:
        boxes = [box(text) for text in panel.findall("{*}text")]
        for circle in panel.findall("{*}circle"):
            x, y, r = (float(circle.get(name)) for name in ("cx", "cy", "r"))
            boxes.append((x - r, y - r, x + r, y + r))
        width, height = (float(panel[0].get(name)) for name in ("width", "height"))
        assert all(min(b) >= 0 and b[2] <= width and b[3] <= height for b in boxes)
        for a, b in combinations(boxes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
