"""Causes with the shipped weights, and the parts that find them."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from fakes import fake_engine
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from dialogue_server.agent.agent import Script
from dialogue_server.agent.beam import beam_search
from dialogue_server.agent.prompt import Style
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.clauses import Words
from dialogue_server.causality.extractor import SHIPPED_EXTRACTOR
from dialogue_server.causality.knowledge import SHIPPED_ASSOCIATIONS
from dialogue_server.causality.reasoner import SHIPPED_REASONER
from dialogue_server.causality.reranker import PREFIX
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.models import load_agent, load_finder, load_reasoner
from dialogue_server.settings import Settings
from dialogue_server.training.causes.subjects import SETS, is_on_top
from dialogue_server.training.written import written_lines
from model_kit.adapters import AdapterWeights


@pytest.fixture(scope="module")
def finder():
    return load_finder(Settings())


def find(finder, *turns, emotion="sad", situation=None):
    script = Script("Pepper", situation, [(said, "I see.") for said in turns[:-1]])
    return finder.find(Context(None), script, turns[-1], emotion)


@pytest.mark.parametrize(
    "clauses",
    [
        ["My dog died last night", ", ", "and I miss him"],
        ["I was so sad", " ", "because Dr. Lee moved away"],
        ["Well, it cost 3.50", ".", "Zoë\u2019s cross"],
        ["we had fish and chips", " ", "and then it rained"],
    ],
)
def test_clauses_end_at_stops_and_conjunctions(clauses):
    words = Words("".join(clauses) + "!")
    assert [*map(words.quote, words.clauses())] == clauses[::2]


@given(
    st.text(st.sampled_from("ab ,.'-\n1é😢") | st.characters(codec="utf-8")),
    st.sets(st.integers(0, 9)),
)
def test_clauses_hold_every_word_once(text, guessed):
    words = Words(text)
    assert [word for clause in words.clauses(guessed) for word in clause] == [
        *range(len(words.plain))
    ]


def test_a_turn_without_punctuation_is_cut_too(finder):
    clauses = finder.extractor.read("my dog died last night i am so sad").clauses
    assert clauses == ["my dog died last night", "i am so sad"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("cause", "feeling", "emotion"),
    [
        ("My grandmother passed away on Sunday", "I feel so sad.", "sad"),
        ("Someone tried to break into our house", "I'm really scared.", "afraid"),
        ("I was caught cheating in the exam", "I am so ashamed.", "ashamed"),
    ],
)
def test_the_cause_is_found_by_meaning_and_not_by_place(finder, cause, feeling, emotion, order):
    turns = [cause, "I took the bus into town this morning"][::order]
    top = find(finder, *turns, feeling, emotion=emotion).causes[0]
    assert (top.text, top.turn) == (cause, 1 + turns.index(cause))
    assert top.path[0] in cause
    assert top.path[-1] == emotion


DOG = "My dog died last night, and I miss him so much."


def test_a_new_feeling_is_not_put_down_to_an_earlier_grief(finder):
    said = "And then my boss shouted at me in front of everyone. I am so angry."
    causes = find(finder, "Good morning, how are you today?", DOG, said, emotion="angry").causes
    assert "boss" in causes[0].text
    assert {cause.turn for cause in causes} == {3}


@pytest.mark.parametrize("name", SETS)
def test_the_right_cause_is_on_top_whether_or_not_the_subject_changes(finder, name):
    context = Context(None)

    def finds(script, said):
        return finder.find(context, script, said, "sad", hops=0).causes

    examples = written_lines(f"held_out/{name}_valid")
    assert np.mean([is_on_top(finds, example) for example in examples]) >= 0.9


def test_a_labs_extractor_without_a_reranker_scores_as_it_was_trained(tmp_path):
    weights = AdapterWeights.load(SHIPPED_EXTRACTOR, "causes")
    own = {name: t for name, t in weights.tensors.items() if not name.startswith(PREFIX)}
    replace(weights, tensors=own).save(tmp_path / SHIPPED_EXTRACTOR.name, "causes")
    shutil.copy(SHIPPED_ASSOCIATIONS, tmp_path)
    theirs = load_finder(Settings(cause_weights=tmp_path))
    lines = [*map(theirs.extractor.read, [DOG, "I see.", "I feel awful."])]
    heard = lines, [0, 1, 0], [0]
    assert theirs.extractor.scores(*heard) == pytest.approx(expit(theirs.extractor.logits(*heard)))
    assert find(theirs, DOG, "I feel awful.").causes[0].text == "My dog died last night"


def test_the_situation_can_be_the_cause(finder):
    top = find(finder, "I feel awful.", situation="My cat was run over.").causes[0]
    assert (top.text, top.turn) == ("My cat was run over", 0)


@pytest.mark.parametrize(
    "text", ["", "😢 ...", "Zorblax qwfp.", "a. " * 666, "猫" * 2000, "\u0301\u200b"]
)
def test_odd_turns_give_small_graphs(finder, text):
    finding = find(finder, text, text)
    assert sum(len(clause.graph.roles) for clause in finding.clauses) <= 3 * 53


def test_a_long_conversation_is_read_only_at_its_end(finder, monkeypatch):
    read, texts = finder.extractor.read, []
    monkeypatch.setattr(finder.extractor, "read", lambda text: texts.append(text) or read(text))
    turns = [f"I saw {number} buses." for number in range(198)]
    top = find(finder, *turns, "My dog died.", "I am so sad.").causes[0]
    assert (top.text, top.turn, len(texts)) == ("My dog died", 199, 10)


def test_no_indecent_word_becomes_a_concept(finder):
    (clause, *_) = find(finder, "That bastard stole my bike.", emotion="angry").clauses
    assert "bike" in clause.graph.roles
    assert "bastard" not in clause.graph.roles


def test_a_reasoner_is_not_used_with_another_agent(finder, caplog):
    other = SimpleNamespace(weights=SimpleNamespace(identity=lambda: "another", kin=""))
    assert load_reasoner(SHIPPED_REASONER, other, finder) is None
    assert "empathos train causes" in caplog.text


def test_causes_do_not_steer_the_turns_after_a_crisis(store):
    engine = fake_engine(store)
    session = store.create("Pepper", None)
    for text in ("Before", "crisis", "After", "Later"):
        Reply(engine, session.id, Utterance(text)).complete()
    steered = [[cause.text for cause in r.finding.causes] for r in engine.writer.requests]
    assert steered == [["Before"]]


def test_a_route_gives_the_graph_and_its_weights_at_each_step(server, session):
    def say(text):
        return server.post(f"{session}/turns", json={"text": text}).json()

    assert say("Where is the library?")["causes"] == []
    assert server.get(f"{session}/turns/1/graph").json() == {"graphs": [], "steps": []}
    turn = say("My dog died last night.")
    assert turn["causes"][0]["text"] == "My dog died last night"
    shown = server.get(f"{session}/turns/2/graph").json()
    (graph,), steps = shown["graphs"], shown["steps"]
    assert graph["concepts"]["died"] == "cause"
    assert "".join(step["token"] for step in steps).strip() == turn["reply"]
    for step in steps:
        assert step["weights"].keys() <= graph["concepts"].keys()
        assert sum(step["weights"].values()) == pytest.approx(1, abs=0.1)
    assert server.get(f"{session}/turns/3/graph").status_code == 404
    assert server.get("/v1/sessions/none/turns/1/graph").status_code == 404


def test_a_cause_does_not_take_over_a_small_word_that_it_begins_with(finder):
    agent = load_agent(Settings())
    reasoner = load_reasoner(SHIPPED_REASONER, agent, finder)
    guide = reasoner.guide(find(finder, "I am so sad that my sister moved to Canada."))
    can, rest = agent.format.word("can't")
    assert agent.format.word("canada")[0] == can
    start, context = "Sorry, I", agent.new_context()
    reading = agent.read(context, Script("Pepper", None, []), "Can you phone her for me?")
    prompt = agent.reply_prompt(reading, "sad", Style.SAYS) + agent.format.word(start)
    for reply in ([], [can]):
        output = context.run(prompt + reply, scored=1)
        probs = guide(reply, output.state, output.logits[-1])
    assert probs.argmax() == rest


def test_beams_find_the_reply_that_greed_misses():
    table = {(): [0.01, 0.55, 0.44], (1,): [0.4, 0.3, 0.3], (2,): [0.98, 0.01, 0.01]}

    def log_probs(reply):
        return np.log(table.get(tuple(reply), [0.34, 0.33, 0.33]))

    assert [beam_search(log_probs, 0, beams) for beams in (1, 2)] == [[1], [2]]
    assert len(beam_search(log_probs, 0, 2, shortest=3)) >= 3
