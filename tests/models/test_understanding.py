"""The shipped heads, on held-out examples that are quick to score."""

import pytest

from dialogue_server.persona.activities.script import Step
from dialogue_server.persona.files import read_persona
from dialogue_server.persona.heads import SHIPPED_HEADS
from dialogue_server.persona.reader import SHIPPED_READER, load_readers
from dialogue_server.persona.retrieval import load_retriever
from dialogue_server.persona.understanding import load_understanding
from dialogue_server.settings import Settings
from dialogue_server.training.understanding import evaluation, examples, subtext_examples
from dialogue_server.training.written import EXAMPLES, written_blocks, written_lines
from dialogue_server.writers.default.hints import LEAST_PROBABILITY
from model_kit.errors import SetupError
from model_kit.tensors import load_tensors, save_tensors


@pytest.fixture(scope="module")
def understanding():
    return load_understanding(Settings())


def test_answers_are_scored_rightly_or_asked_again(understanding):
    scored = evaluation.score_answers(understanding, "test")
    assert not {"wrong", "no_answer_taken_for_one"} & {*scored}
    assert scored["right"] >= 0.97 * (scored["right"] + scored.get("asked_again", 0))


@pytest.mark.parametrize(
    ("keys", "said", "answer"),
    [
        ({"scale": [1, 5]}, "Three out of five.", 3),
        ({"scale": [1, 5]}, "Five out of ten.", None),
        ({"choices": ["never", "some days", "most days"]}, "Number two.", "some days"),
        ({"choices": ["never", "some days", "most days"]}, "Two.", None),
        ({"choices": ["never", "most days", "every day"]}, "Nearly every day.", "most days"),
        ({"choices": ["never", "most days", "every day"]}, "a, " * 200, None),
        ({"choices": ["agree", "strongly agree"]}, "Agree, strongly.", "strongly agree"),
        ({"choices": ["yes", "no"]}, "I have trouble walking.", "yes"),
        ({"choices": ["yes", "no"]}, "I'm not walking.", None),
    ],
)
def test_what_could_mean_another_score_is_asked_again(understanding, keys, said, answer):
    assert understanding.answer(said, Step(ask="Do you have trouble walking?", **keys)) == answer


@pytest.mark.parametrize(
    ("ask", "answer"),
    [("How much does your back ache?", "a lot"), ("How much did you like the trip?", "not at all")],
)
def test_terrible_is_much_of_a_trouble_and_none_of_a_pleasure(understanding, ask, answer):
    step = Step(ask=ask, choices=["not at all", "a little", "a lot"])
    assert understanding.answer("It was terrible.", step) == answer


@pytest.mark.parametrize(
    "said",
    ["Turn the gramophone down.", "Ask my son to slow down.", "Bye, Dad.", "Delete that picture."],
)
def test_an_order_about_something_else_is_no_command(understanding, said):
    assert understanding.command(said, "Pepper") is None


def test_a_question_that_ends_in_again_wants_an_answer_and_no_repeat(understanding):
    assert understanding.command("What's your name again, dear?", "Pepper") is None


def test_commands_are_obeyed_and_no_story_ends_a_conversation(understanding):
    scored = evaluation.score_commands(understanding, "test")
    assert scored["obeyed"] >= 0.9 * (scored["obeyed"] + scored["missed"])
    costly = ("as goodbye", "as stop_recording", "as forget")
    assert not [mistake for mistake in scored["mistakes"] if any(c in mistake for c in costly)]


def test_plain_facts_are_kept_and_confidences_are_not(understanding):
    scored = evaluation.score_memories(understanding, "test")
    assert scored["facts_kept"] >= 0.9 * scored["facts"]
    assert (scored["confidences"], scored["confidences_kept"]) == (23, 0)


def test_an_enquiry_gets_its_fact_among_few_and_talk_gets_none():
    retriever = load_retriever(Settings())
    facts, questions, talk = written_blocks("held_out/retrieval_valid")
    asked = evaluation.retrieved(retriever, questions, facts)
    assert len(asked["mistakes"]) <= 0.05 * len(questions)
    assert asked["texts_a_turn"] <= 2
    assert len(evaluation.retrieved(retriever, talk, facts)["mistakes"]) <= 0.1 * len(talk)


def test_a_near_miss_is_seldom_given_a_fact():
    found = evaluation.near_misses(load_retriever(Settings()), examples.fact_blocks("valid")[:2])
    assert found["given_a_text"] <= 0.35 * found["turns"]


def test_local_questions_are_told_from_general_ones_and_command_nothing(understanding):
    is_local = load_retriever(Settings()).is_local
    asked = [line.split(" | ")[0] for line in written_lines("held_out/persona_questions_valid")]
    assert sum(map(is_local, asked[-40:])) >= 24
    assert sum(map(is_local, written_lines("held_out/general_valid")[::2])) <= 2
    assert not [said for said in asked if understanding.command(said, "Pepper")]


def test_a_question_on_their_own_life_is_told_from_other_talk(understanding):
    asked = [line.split(" | ")[0] for line in written_lines("held_out/persona_recall_valid")]
    assert sum(map(understanding.asks_to_recall, asked)) >= 0.9 * len(asked)
    others = [line for line in written_lines("held_out/writer_valid") if "?" in line]
    others += ["Where did Bob Marley grow up?", ""]
    assert sum(map(understanding.asks_to_recall, others)) <= 1


def test_the_reader_of_requests_finds_the_tool_that_is_wanted():
    tools = read_persona(EXAMPLES / "held_out/calls_valid_ward.yaml").tools
    purposes, wanted = (
        {t.function.name: t.function.purpose for t in tools},
        load_retriever(Settings()).wanted,
    )
    right = []
    for said, *name in (
        line.split(" | ") for line in written_lines("held_out/calls_valid_ward")[::6]
    ):
        odds = wanted(said, [*purposes.values()])
        chosen = max(odds, key=odds.get) if max(odds.values()) > 0 else None
        right.append(chosen == (purposes[name[0].strip(" |")] if name else None))
    assert sum(right) >= 0.85 * len(right)


@pytest.mark.parametrize(
    ("part", "shipped", "lacking", "load"),
    [
        ("understanding", SHIPPED_HEADS, "recall.", load_understanding),
        ("reader", SHIPPED_READER, "tools.", load_readers),
    ],
)
def test_weights_that_lack_a_part_are_refused_with_the_fix(tmp_path, part, shipped, lacking, load):
    tensors, metadata = load_tensors(shipped, part)
    kept = {name: tensor for name, tensor in tensors.items() if not name.startswith(lacking)}
    save_tensors(path := tmp_path / "older.safetensors", part, kept, metadata)
    with pytest.raises(SetupError, match=f"empathos train {part}"):
        load(Settings(**{f"{part}_weights": path}))


def test_subtext_is_mostly_right_when_it_steers(understanding):
    turns = subtext_examples.part(subtext_examples.written(), held_out=True)[::6]
    found = [understanding.subtext(turn.said, turn.earlier) for turn in turns]
    steered = [
        each[turn.meaning] == max(each.values())
        for turn, each in zip(turns, found, strict=True)
        if max(each.values()) >= LEAST_PROBABILITY
    ]
    assert len(steered) >= 0.4 * len(turns)
    assert sum(steered) >= 0.82 * len(steered)
