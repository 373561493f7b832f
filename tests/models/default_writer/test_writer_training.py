"""Teaching the default writer."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from lab import Lab
from scipy.special import log_softmax

from dialogue_server.persona.understanding import NoUnderstanding
from dialogue_server.settings import Settings
from dialogue_server.store.reviews import Review
from dialogue_server.text import SPEAKABLE, words_of
from dialogue_server.training.writer import trainer
from dialogue_server.training.writer.dialogues import drawn_dialogues, writer_dialogues
from dialogue_server.training.writer.from_study import train_from_study
from dialogue_server.training.writer.frozen import Frozen
from dialogue_server.training.writer.lessons import in_passes, lesson_of, taught_in
from dialogue_server.training.writer.recipe import WriterRecipe
from dialogue_server.training.writer.student import Student
from dialogue_server.training.written import written_lines
from dialogue_server.versions import learners_of
from dialogue_server.writers.default.hints import HINTS
from model_kit.adapters import AdapterWeights


@pytest.fixture(scope="module")
def student(model, weights):
    return Student(weights, model.format, "cpu")


@pytest.mark.parametrize("file", ["old_age", "directed"])  # whose header is long, with tools
def test_training_sees_what_serving_computes(model, student, file):
    chat, dialogue, cache = model.format, writer_dialogues(file)[1], model.new_cache()
    *earlier, last = dialogue.turns
    lesson = lesson_of(chat, replace(dialogue, untaught=frozenset(range(len(earlier)))))
    prompt = chat.prefix + chat.header(dialogue.header, dialogue.tools)
    prompt += [token for turn in earlier for token in chat.exchange(*turn)]
    prompt, tokens = prompt + chat.question(*last[:2]), chat.reply(*last[2:])
    served = [
        -log_softmax(cache.logits_after(prompt, tokens[:count]))[chat.writable == token]
        for count, token in enumerate(tokens)
        if token in chat.writable
    ]
    assert taught_in([lesson]) == len(served)
    assert student.loss([lesson]).item() / len(served) == pytest.approx(np.mean(served), abs=0.03)


def test_dialogues_that_share_a_pass_do_not_see_each_other(model, student):
    dialogues = writer_dialogues("old_age")[:2] + writer_dialogues("directed")[:2]
    lessons = [lesson_of(model.format, dialogue) for dialogue in dialogues]
    apart = sum(student.loss([lesson]).item() for lesson in lessons)
    assert student.loss(lessons).item() == pytest.approx(apart, rel=1e-3)


def test_each_lesson_is_in_one_pass_and_a_long_one_keeps_its_end(model):
    first = writer_dialogues("old_age")[0]
    long, short = (
        lesson_of(model.format, d) for d in (replace(first, turns=first.turns * 40), first)
    )
    assert (len(long.tokens) <= 640, long.tokens[-20:]) == (True, short.tokens[-20:])
    lessons = [lesson_of(model.format, dialogue) for dialogue in writer_dialogues("calls voices")]
    passes = in_passes(lessons, random.Random(0))
    assert sorted(id(lesson) for each in passes for lesson in each) == sorted(map(id, lessons))
    assert len(passes) < len(lessons)


def test_most_turns_get_the_hint_that_serving_would_give_but_no_directed_one():
    understanding = NoUnderstanding()
    understanding.subtext = lambda said, earlier: {"grief": 0.9}
    notes = [t.notes for d in drawn_dialogues("directed", None, 0, understanding) for t in d.turns]
    hinted = [note for note in notes if HINTS["grief"] in note]
    undirected = [note for note in notes if "Your task" not in note and "returned" not in note]
    assert len(undirected) / 2 < len(hinted) < len(undirected)
    assert {*hinted} <= {*undirected}


def test_every_taught_reply_can_be_spoken():
    replies = [turn.reply for dialogue in writer_dialogues("*") for turn in dialogue.turns]
    assert [reply for reply in replies if reply and not SPEAKABLE.fullmatch(reply)] == []


@pytest.mark.parametrize("has_vnni", [True, False])
def test_a_frozen_product_and_its_gradient_survive_huge_channels_and_faint_rows(
    monkeypatch, has_vnni
):
    monkeypatch.setattr("dialogue_server.training.writer.frozen._HAS_VNNI", has_vnni)
    torch.manual_seed(0)
    weight, value, gradient = torch.randn(192, 256), torch.randn(4, 256), torch.randn(4, 192)
    value[:, 7], value[1], gradient[2] = 50, 1e-4 * value[1], 1e-6 * gradient[2]
    product = Frozen(weight)(value.requires_grad_())
    product.backward(gradient)
    for ours, exact in ((product, value @ weight.T), (value.grad, gradient @ weight)):
        assert ((ours - exact).norm(dim=1) < 0.03 * exact.norm(dim=1)).all()


def test_a_written_call_and_its_result_read_as_they_do_in_serving():
    call, result = writer_dialogues("directed")[0].turns[:2]
    assert (call.reply, call.calls[0].name) == ("", "set_heating")
    assert call.notes == " [You know: You can call set_heating.]"
    assert (result.said, result.notes.startswith(' [set_heating returned "ok".')) == ("", True)


def test_a_reply_that_is_only_context_is_read_but_not_taught(model):
    chat, dialogue = model.format, next(d for d in writer_dialogues("questions") if d.untaught)
    lesson, miss = lesson_of(chat, dialogue), dialogue.turns[min(dialogue.untaught)].reply
    taught = chat.writable[lesson.targets[lesson.targets >= 0]].tolist()
    read, learnt = map(chat._tokenizer.decode, (lesson.tokens, taught))
    assert (miss in read, miss in learnt, "~" in read) == (True, False, False)


def test_no_written_turn_is_much_like_a_test_turn():
    sets = ("writer_test", "writer_questions", "writer_voices", "ward_*_test", "calls_test_*")
    lines = [line for name in sets for line in written_lines(f"held_out/{name}")]
    held_out = [{*words_of(line.split("|")[0])} for line in lines]
    said = {turn.said for each in writer_dialogues("*") for turn in each.turns}
    said |= {*written_lines("understanding/recall")}
    taught = [{*words_of(line)} for line in said]
    alike = [a for a in taught if len(a) > 2 for b in held_out if len(a & b) > 0.6 * len(a | b)]
    assert (len(taught) > 900, len(held_out) > 300, alike) == (True, True, [])


def test_training_learns_and_resumes(tiny, tmp_path, caplog):
    caplog.set_level("INFO")
    recipe = WriterRecipe(
        base_model=str(tiny[0]), files="voices", dialogues=12, epochs=20, rate=0.01
    )
    arguments = recipe, NoUnderstanding(), tmp_path, "cpu"
    first = AdapterWeights.load(trainer.train_writer(*arguments)[0], "writer")
    losses = [float(line.split()[-1]) for line in caplog.messages if line.startswith("Step")]
    assert losses[-1] < losses[0] - 0.5
    caplog.clear()
    assert (
        AdapterWeights.load(trainer.train_writer(*arguments)[0], "writer").identity()
        == first.identity()
    )
    assert not any(line.startswith("Step") for line in caplog.messages)


def test_it_learns_a_studys_reviewed_replies_and_keeps_no_checkpoint(tiny, store, tmp_path):
    lab = Lab(store)
    people = [lab.enrol(training=True) for _ in range(3)]
    for who in people:
        session = lab.talk(who, "Hello.", "My cat is ill.")
        lab.store.reviews.put(session, 2, Review(reply="Poor old puss."))
    recipe = WriterRecipe(base_model=str(tiny[0]), epochs=20, rate=0.01)
    chosen = Settings(home=lab.store.home, cache=tiny[0] / "cache", threads=1, database="")
    path, losses = train_from_study(
        chosen, "pilot", recipe, NoUnderstanding(), tmp_path / "run", "cpu"
    )
    assert losses.after < losses.before - 0.5
    assert len(set(learners_of(path)) & set(people)) == 2
    assert {file.stem for file in path.parent.iterdir()} == {"writer"}
