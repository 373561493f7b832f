"""Teaching the default writer."""

import numpy as np
import pytest
import torch
from lab import Lab
from scipy.special import log_softmax

from dialogue_server.settings import Settings
from dialogue_server.store.reviews import Review
from dialogue_server.text import words_of
from dialogue_server.training.writer import corrections, lessons, trainer
from dialogue_server.training.writer.corrections import corrected_dialogues
from dialogue_server.training.writer.dialogues import writer_dialogues
from dialogue_server.training.writer.from_study import train_from_study
from dialogue_server.training.writer.frozen import Frozen
from dialogue_server.training.writer.recipe import WriterRecipe
from dialogue_server.training.writer.student import Student
from dialogue_server.training.written import written_lines
from dialogue_server.versions import learners_of
from model_kit.adapters import AdapterWeights


@pytest.mark.parametrize("file", ["unsaid", "directed"])  # whose header is long, with tools
def test_training_sees_what_serving_computes(model, weights, tmp_path, file):
    dialogue = writer_dialogues(file)[1]
    prefix, ((*_, lesson),) = lessons.read_dialogues([dialogue], lambda: model, "tiny", tmp_path)
    script, (*earlier, last), cache = model.format, dialogue.turns, model.new_cache()
    prompt = script.prefix + script.header(dialogue.header, dialogue.tools)
    prompt += [token for turn in earlier for token in script.exchange(*turn)]
    prompt, tokens = prompt + script.question(last.said, last.notes), script.reply(last.reply)
    served = [
        -log_softmax(cache.logits_after(prompt, tokens[:count]))[target]
        for count, target in enumerate(lesson.targets)
    ]
    assert script.writable[lesson.targets].tolist() == tokens
    trained = Student(weights, prefix, "cpu").loss([lesson]).item()
    assert trained == pytest.approx(np.mean(served), abs=0.03)


def test_what_was_read_before_a_dialogue_does_not_change_its_lesson(model, tmp_path):
    talk = corrected_dialogues("first")[:3]
    _, (*_, (after,)) = lessons.read_dialogues(talk, lambda: model, "tiny", tmp_path / "all")
    _, ((alone,),) = lessons.read_dialogues(talk[2:], lambda: model, "tiny", tmp_path / "one")
    assert after.context == pytest.approx(alone.context, abs=0.1)
    assert after.states == pytest.approx(alone.states, abs=0.1)


def test_a_correction_follows_the_drafts_and_only_its_own_turn_has_a_hint(monkeypatch):
    lines = [
        "- | grief | Her chair is empty. | Sit in it! | You must miss her.",
        "Perhaps sad. | - | It is. | Call a doctor. | ~",
        "Perhaps sad. | lonely | Nobody rings. | That is lonely. | =",
    ]
    monkeypatch.setattr(corrections, "named_blocks", lambda *_: [lines])
    first, last = corrected_dialogues("")
    assert first.turns == (
        ("Her chair is empty.", " [Probably grieving.]", "You must miss her.", ()),
    )
    assert last.untaught == {0, 1}
    assert [turn[1:3] for turn in last.turns] == [
        ("", "Sit in it!"),
        (" [Perhaps sad.]", "Call a doctor."),
        (" [Perhaps sad. Lonely.]", "That is lonely."),
    ]


def test_a_frozen_product_and_its_gradient_survive_huge_channels_and_faint_rows():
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


def test_a_reply_that_is_only_context_is_read_but_not_taught():
    dialogue = next(each for each in writer_dialogues("loss") if each.untaught)
    assert (dialogue.untaught, dialogue.turns[0].reply) == ({0}, "Toast makes a nice breakfast.")


def test_no_written_turn_is_much_like_a_test_turn():
    sets = ("writer_test", "writer_questions", "writer_voices", "persona_*_test", "calls_test_*")
    sets += ("ward_questions_test",)
    lines = [line for name in sets for line in written_lines(f"held_out/{name}")]
    held_out = [{*words_of(line.split("|")[0])} for line in lines]
    said = {turn.said for each in writer_dialogues("*") for turn in each.turns}
    said |= {each.turns[-1].said for each in corrected_dialogues("*")}
    taught = [{*words_of(line)} for line in said]
    alike = [a for a in taught if len(a) > 2 for b in held_out if len(a & b) > 0.6 * len(a | b)]
    assert (len(taught) > 900, len(held_out) > 300, alike) == (True, True, [])


def test_training_learns_and_resumes(tiny, tmp_path, caplog):
    caplog.set_level("INFO")
    recipe = WriterRecipe(
        base_model=str(tiny[0]), files="voices", dialogues=12, epochs=15, rate=0.01
    )
    arguments = recipe, tmp_path, "cpu", tiny[0] / "cache", 1
    first = AdapterWeights.load(trainer.train_writer(*arguments)[0], "writer")
    losses = [float(line.split()[-1]) for line in caplog.messages if line.startswith("Step")]
    assert losses[-1] < losses[0] - 0.5
    caplog.clear()
    assert (
        AdapterWeights.load(trainer.train_writer(*arguments)[0], "writer").identity()
        == first.identity()
    )
    assert not any(line.startswith(("Step", "Read")) for line in caplog.messages)


def test_it_learns_a_studys_reviewed_replies_and_keeps_no_reading_of_them(tiny, store, tmp_path):
    lab = Lab(store)
    people = [lab.enrol(training=True) for _ in range(3)]
    for who in people:
        session = lab.talk(who, "Hello.", "My cat is ill.")
        lab.store.reviews.put(session, 2, Review(reply="Poor old puss."))
    recipe = WriterRecipe(base_model=str(tiny[0]), epochs=20, rate=0.01)
    chosen = Settings(home=lab.store.home, cache=tiny[0] / "cache", threads=1, database="")
    path, losses = train_from_study(chosen, "pilot", recipe, tmp_path / "run", "cpu")
    assert losses.after < losses.before - 0.5
    assert len(set(learners_of(path)) & set(people)) == 2
    assert {file.stem for file in path.parent.iterdir()} == {"writer"}
