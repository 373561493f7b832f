"""Concepts, the graph's file, and the associations learned from dialogues."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue_server.affect.circumplex import PAPER_TABLE
from dialogue_server.causality.concepts import content_words, is_concept, is_decent, may_have_edges
from dialogue_server.causality.knowledge import RELATIONS, SHIPPED_ASSOCIATIONS, Edge, Knowledge
from dialogue_server.training.causes.associations import held_out, learn_associations
from dialogue_server.training.causes.graph_file import write_graph
from dialogue_server.training.corpora import Dialogue, Exchange
from model_kit.errors import SetupError

WORDS = [f"{first}{second}ip" for first in "bcdfgh" for second in "aeiouylr"]


@pytest.fixture
def graph(tmp_path):
    def write(name="graph", **neighbours):
        write_graph(neighbours.items(), tmp_path / name)
        return tmp_path / name

    return write


def tails(knowledge, word, relation=None):
    edges = knowledge.neighbours(word)
    return [edge.tail for edge in edges if relation in (None, RELATIONS[edge.relation])]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("My dog\u2019s ill, and I really can\u2019t help the DOG.", "dog ill help"),
        ("i just feel so alone, dont cry about the fire thing", "alone cry fire"),
        ("Two of us got 3rd prize at 5pm, \u00bd each", "prize"),
        ("'Zoë's' cafe\u0301 Мама हिन्दी", "zoë café мама हिन्दी"),
        ("awww, hahaha... mum'd've laughed at the dogs' bed-time", "mum laughed dogs bed"),
        (" \x00?! ", ""),
    ],
)
def test_content_words(text, words):
    assert content_words(text) == words.split()


@given(st.text(st.characters() | st.sampled_from(" '\u2019s\u0301İ")))
def test_content_words_are_their_own_content_words(text):
    words = content_words(text)
    assert content_words(" ".join(words * 2)) == words


@pytest.mark.parametrize(
    "words",
    [
        "sex Sexy raped raping rapists pussies nudes cybersex blowjobs",
        "fucking motherfucker fùck asses dumbass dickheads dick's bullshit",
        "idiots retarded ugliest faggot spics",
        "suicidal overdosed noose hanged self-harm self_harm",
    ],
)
def test_the_blocklist_covers_inflections_and_compounds(words):
    assert not [word for word in words.split() if is_decent(word)]


def test_the_blocklist_spares_innocent_words():
    words = """class therapist grape died assess analysis butter cocktail peacock spiced title shoes
        scrape heroine method cucumber sussex hello japan raccoon bring funeral bullied мама"""
    assert not [word for word in words.split() if not is_decent(word)]


@given(
    st.lists(
        st.builds(
            Edge,
            st.integers(0, len(RELATIONS) - 1),
            st.sampled_from(WORDS),
            st.integers(0, 1000).map(lambda n: n / 1000),
        ),
        min_size=1,
    )
    | st.permutations(WORDS).map(lambda ws: [Edge(0, w, n / 100) for n, w in enumerate(ws)])
)
def test_a_file_gives_back_the_strongest_edge_of_the_strongest_tails(tmp_path_factory, edges):
    path = tmp_path_factory.mktemp("graph") / "graph"
    write_graph([("dog", edges)], path)
    with closing(Knowledge(path)) as knowledge:
        found = knowledge.neighbours("dog")
    best = {e.tail: e.strength for e in sorted(edges, key=lambda edge: edge.strength)}
    assert [edge.strength for edge in found] == sorted(best.values(), reverse=True)[:32]
    assert all(edge in edges and edge.strength == best[edge.tail] for edge in found)
    assert len({edge.tail for edge in found}) == len(found)


def test_files_are_merged_and_each_falls_back_to_a_base_form_on_its_own(graph):
    first = graph("a #?%20", dogs=[Edge(0, "sad", 0.2), Edge(1, "vet", 0.5)])
    second = graph("b", dog=[Edge(6, "sad", 0.9), Edge(3, "bark", 0.1), Edge(3, "dogs", 1)])
    assert Knowledge(first, second).neighbours("Dogs") == (
        Edge(6, "sad", 0.9),
        Edge(1, "vet", 0.5),
        Edge(3, "bark", 0.1),
    )


def test_the_likeliest_base_form_is_chosen(graph):
    bases = {"cried": "cry", "caring": "care", "cars": "car", "hopping": "hop", "hoped": "hope"}
    bases |= {"singing": "sing", "singes": "singe", "boxes": "box", "died": "die"}
    path = graph(**{base: [Edge(0, f"{base}ful", 1)] for base in bases.values()})
    for word, base in bases.items():
        assert tails(Knowledge(path), word) == [f"{base}ful"]


@pytest.mark.parametrize("word", ["zebra", "", "ing", "the", "two words", "\ud800", "'; --"])
def test_an_unknown_word_has_no_neighbours(graph, word):
    assert Knowledge(graph(dog=[Edge(0, "sad", 1)])).neighbours(word) == ()


def test_only_concepts_are_written_and_groups_of_people_get_no_edges(graph):
    barred = ["sex", "the", "ice cream", "muslims"]
    edges = [Edge(3, word, 1) for word in [*barred, "lonely", "alone"]]
    knowledge = Knowledge(graph(lonely=edges, **dict.fromkeys(barred, edges)))
    assert knowledge.words() == {"lonely", "alone"}
    assert tails(knowledge, "lonely") == ["alone"]


def test_a_file_from_before_the_list_of_groups_is_screened_as_it_is_read(graph):
    path = graph(dog=[Edge(0, "sad", 1), Edge(2, "cat", 1)], cat=[Edge(0, "sad", 1)])
    altered("UPDATE words SET word = 'women' WHERE word = 'cat'")(path)
    assert (tails(Knowledge(path), "dog"), tails(Knowledge(path), "women")) == (["sad"], [])


def test_the_shipped_graph_says_nothing_of_any_kind_of_person():
    people = "men girls wife grandma teens elderly religion india foreign homeless fat mentally"
    assert not Knowledge(SHIPPED_ASSOCIATIONS).words() & {*people.split()}


def test_threads_share_a_graph():
    shared, alone = Knowledge(SHIPPED_ASSOCIATIONS), Knowledge(SHIPPED_ASSOCIATIONS)
    words = sorted(alone.words())[:400]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shared.neighbours, words)) == list(map(alone.neighbours, words))


def altered(statement):
    def alter(path):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(statement)

    return alter


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "no such file"),
        (lambda path: path.write_bytes(b""), "another kind of file"),
        (lambda path: path.write_text("<html>" * 100), "not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "malformed"),
        (altered("PRAGMA application_id = 0"), "another kind of file"),
        (altered("PRAGMA user_version = 99"), "format 99"),
        (altered("DROP TABLE edges"), "no such table"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_and_left_alone(graph, tmp_path, damage, cause):
    path = graph(dog=[Edge(0, "sad", 1)])
    damage(path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(SetupError, match=f"{path}.*{cause}"):
        Knowledge(path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_damage_that_only_a_lookup_meets_is_named(graph):
    path = graph(dog=[Edge(0, "sad", 1)])
    path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096)
    knowledge = Knowledge(path)
    with pytest.raises(SetupError, match="malformed"):
        knowledge.neighbours("dog")


def test_an_interrupted_write_keeps_the_old_graph(graph, tmp_path):
    def interrupted():
        yield "dog", [Edge(0, "bark", 1)]
        raise KeyboardInterrupt

    path = graph(dog=[Edge(0, "sad", 1)])
    with pytest.raises(KeyboardInterrupt):
        write_graph(interrupted(), path)
    assert list(tmp_path.iterdir()) == [path]
    assert tails(Knowledge(path), "dog") == ["sad"]


def test_associations_are_what_sets_a_word_apart(tmp_path):
    stories = [
        ("My dog died", "sad", "A loss, friend. Shit.", "At the vet"),
        ("I failed my exam", "sad", "Study, friend.", None),
        ("I won", "proud", "Bravo, friend!", None),
    ]
    dialogues = [Dialogue((Exchange(*story[:3]),), story[3]) for story in stories] * 20
    rare = Dialogue((Exchange("Rex died", "sad", "Poor Rex"),))
    learn_associations([*dialogues, rare], tmp_path / "graph")
    knowledge = Knowledge(tmp_path / "graph")
    assert tails(knowledge, "vet", "Evokes") == ["sad"]
    assert tails(knowledge, "won", "Evokes") == ["proud"]
    assert tails(knowledge, "died", "AnsweredWith") == ["loss"]
    assert set(tails(knowledge, "died", "ToldWith")) == {"dog", "vet"}
    assert not knowledge.words() & {"rex", "shit"}


@pytest.mark.parametrize("dialogues", [[], [Dialogue.neutral("My dog died")]])
def test_too_few_dialogues_are_refused(tmp_path, dialogues):
    with pytest.raises(SetupError, match="no edge"):
        learn_associations(dialogues, tmp_path / "graph")
    assert not any(tmp_path.iterdir())


def test_a_fixed_fifth_is_held_out():
    held = [n for n in range(2000) if held_out(Dialogue((), id=f"hit:{n // 2}_conv:{n}"))]
    assert len(held) == pytest.approx(400, abs=40)
    assert held[:4] == [2, 22, 23, 24]  # the shipped graph is learned from the others


def test_the_shipped_graph_is_small_screened_and_knows_every_emotion():
    knowledge = Knowledge(SHIPPED_ASSOCIATIONS)
    assert SHIPPED_ASSOCIATIONS.stat().st_size < 3_000_000
    assert not [word for word in knowledge.words() if not may_have_edges(word)]
    assert all(is_concept(label) and knowledge.neighbours(label) for label in PAPER_TABLE)
    assert {"sorry", "loss"} <= set(tails(knowledge, "died", "AnsweredWith"))
    assert "devastated" in tails(knowledge, "died", "Evokes")
