"""The default writer's graph, cache and training, on a SmolLM3 with tiny random weights."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from fakes import text_feeling
from hypothesis import given, settings
from hypothesis import strategies as st
from lab import Lab
from scipy.special import log_softmax
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM

from dialogue_server.causality.finder import Finding
from dialogue_server.persona.persona import Persona
from dialogue_server.persona.tools import Tool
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
from dialogue_server.writers.briefing import Aside, Briefing
from dialogue_server.writers.default.base import CAPACITY
from dialogue_server.writers.default.cache import KVCache
from dialogue_server.writers.default.calling import decode_call
from dialogue_server.writers.default.guessing import Guesser
from dialogue_server.writers.default.hints import HINTS, INVITATIONS
from dialogue_server.writers.default.model import Model
from dialogue_server.writers.default.prompt import CALL
from dialogue_server.writers.default.torch_runtime import TorchRuntime
from dialogue_server.writers.default.verifier import Verifier
from dialogue_server.writers.default.writer import DefaultWriter
from dialogue_server.writers.protocol import Request, Source
from model_kit import int4
from model_kit.adapters import AdapterWeights


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Its weights are ones that int4 holds exactly, so that only activations are rounded."""
    folder, tokenizer = tmp_path_factory.mktemp("smollm3"), Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet(), "vocab_size": 2000}
    learner = trainers.BpeTrainer(special_tokens=["<|im_start|>", "<|im_end|>", CALL], **options)
    tokenizer.train_from_iterator(written_lines("writer/*"), learner)
    tokenizer.save(str(folder / "tokenizer.json"))
    shape = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 6}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.08}
    tokens = {"vocab_size": 2000, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None}
    torch.manual_seed(0)
    config = AutoConfig.for_model("smollm3", **shape, **heads, **tokens)
    network = AutoModelForCausalLM.from_config(config).eval()
    for weight in network.model.layers.parameters():
        if weight.ndim == 2:
            weight.data = torch.from_numpy(int4.rounded(weight.data.numpy()))
    network.save_pretrained(folder, max_shard_size="1MB")
    saved = json.loads((folder / "config.json").read_text())  # as the hub's has it
    saved["rope_theta"] = config.rope_parameters["rope_theta"]
    (folder / "config.json").write_text(json.dumps(saved))
    return folder, network


@pytest.fixture(scope="module")
def weights(tiny):
    blank, rng = trainer.untrained(WriterRecipe(base_model=str(tiny[0]))), np.random.default_rng(0)
    tensors = {n: t + rng.normal(0, 0.05, t.shape).astype("f") for n, t in blank.tensors.items()}
    return replace(blank, tensors=tensors)


@pytest.fixture(scope="module")
def model(weights, tiny):
    return Model(weights, "cpu", tiny[0] / "cache", 1)


@pytest.fixture(scope="module", params=[True, False], ids=["adapted", "plain"])
def either(request, model, weights, tiny):
    return (
        model if request.param else Model(replace(weights, tensors={}), "cpu", tiny[0] / "cache", 1)
    )


def agreement(ours, theirs):
    return np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]


def test_both_runtimes_agree_with_transformers(tiny, model, weights):
    tokens, writable = (
        model.format.exchange("My cat is ill.", "sad", "Poor thing."),
        model.format.writable,
    )
    with torch.no_grad():
        theirs = log_softmax(tiny[1](torch.tensor([tokens])).logits[0, :, writable].numpy(), 1)
    blank = trainer.untrained(WriterRecipe(base_model=weights.base_model))
    on_torch = TorchRuntime(model.base, writable, {}, "cpu").new_buffers()
    on_onnx = Model(blank, "cpu", tiny[0] / "cache", 1).new_cache().buffers
    for buffers, least in ((on_torch, 0.9999), (on_onnx, 0.99)):
        buffers.feed(tokens[:5], 0, 0)
        assert (
            agreement(log_softmax(buffers.feed(tokens[5:], 5, len(tokens) - 5), 1), theirs[5:])
            > least
        )


def test_adapters_act_alike_in_both_and_only_on_the_reply(model, weights):
    tokens = model.format.exchange("My cat is ill.", "sad", "Poor thing.")
    runtimes = [
        TorchRuntime(model.base, model.format.writable, t, "cpu") for t in (weights.tensors, {})
    ]
    adapted, plain = (runtime.new_buffers() for runtime in runtimes)
    expected, unadapted = adapted.feed(tokens, 0, 4), plain.feed(tokens, 0, 4)
    served = model.new_cache().buffers.feed(tokens, 0, 4)
    assert agreement(served, expected) > 0.99 > agreement(served, unadapted)
    assert torch.equal(*(each.array[..., : len(tokens) - 4, :] for each in (adapted, plain)))


_TOKENS = st.lists(st.integers(300, 302), max_size=20)


@settings(max_examples=20)
@given(st.lists(st.tuples(_TOKENS, _TOKENS, st.booleans()), min_size=1, max_size=4))
def test_a_used_cache_answers_as_a_fresh_one(either, calls):
    model = either
    used = model.new_cache()
    for context, reply, only_reads in calls:
        prompt = [*model.format.prefix, *context, 400]
        if only_reads:
            used.read(prompt + reply)
            continue
        fresh = model.new_cache().logits_after(prompt, reply)
        assert agreement(used.logits_after(prompt, reply), fresh) > 0.998


def test_eviction_leaves_keys_as_if_read_at_their_new_positions(model):
    start, later = len(model.format.prefix), list(range(500, 510))
    moved, fresh = model.new_cache(), model.new_cache()
    moved.read([*model.format.prefix, *range(300, 337), *later])
    moved.evict(start, 37)
    fresh.read([*model.format.prefix, *later])
    assert moved.tokens == fresh.tokens
    # The first layer's depend on nothing but the token and its position.
    ours, theirs = (cache.buffers.array[0, ..., start : start + 10, :] for cache in (moved, fresh))
    assert ours == pytest.approx(theirs, abs=1e-3)


class Key:
    pass


@pytest.fixture
def fed(model, monkeypatch):
    """How many tokens each pass read, and up to where."""
    passes, kind = [], type(model.new_cache().buffers)
    real = kind.feed

    def feed(self, tokens, start, adapted):
        passes.append((len(tokens), start + len(tokens)))
        return real(self, tokens, start, adapted)

    monkeypatch.setattr(kind, "feed", feed)
    return passes


def script_at(count, words):
    exchanges = [(f"Turn {n}. " + "and so " * words, f"Reply {n}.") for n in range(count)]
    return Briefing("Pepper", None, exchanges[-64:], max(count - 64, 0))


@pytest.mark.parametrize("words", [1, 60])
def test_each_turn_is_read_once_however_long_the_conversation(model, fed, words):
    writer, key = DefaultWriter(model), Key()
    for count in range(1, 82 if words == 1 else 32):
        fed.clear()
        writer.read_ahead(key, script := script_at(count, words))
        said, reply = script.exchanges[-1]
        assert sum(n for n, _ in fed) < len(model.format.exchange(said, "", reply)) + 30
        assert fed[-1][1] < CAPACITY


def request(script, accepts=lambda clause: True):
    return Request(script, "Hello", text_feeling("sad"), "sad", Finding(), "sad", Key(), accepts)


def test_a_conversation_that_is_not_yet_read_is_answered_from_its_end(model, fed):
    list(DefaultWriter(model).write(request(script_at(60, 5))))
    assert sum(count for count, _ in fed) < 500


def test_an_invitation_takes_the_place_of_the_second_sentence(model, monkeypatch):
    writer, chat = DefaultWriter(model), model.format
    wished = chat.encode("That is hard. You deserve a rest.")

    def logits_after(_cache, _prompt, reply, _guess):
        return (chat.writable == wished[len(reply)]).astype(float)

    monkeypatch.setattr(KVCache, "logits_after", logits_after)
    unclear = replace(request(script_at(0, 0)), subtext={"grief": 0.4, "lonely": 0.4})
    assert [*writer.write(unclear)] == ["That is hard.", INVITATIONS[0]]


@pytest.mark.parametrize("more", [", but it is wood.", ". It is wood."])
def test_no_guess_follows_the_admission_that_it_was_not_told(model, monkeypatch, more):
    writer, chat = DefaultWriter(model), model.format
    wished = chat.encode(f"I haven't been told that{more}")

    def logits_after(_cache, _prompt, reply, _guess):
        return (chat.writable == wished[len(reply)]).astype(float)

    monkeypatch.setattr(KVCache, "logits_after", logits_after)
    untold = replace(request(script_at(0, 0)), is_untold=True)
    assert [*writer.write(untold)] == ["I haven't been told that."]


def test_a_hint_is_read_after_the_turns_words(model):
    writer, asked = DefaultWriter(model), replace(request(script_at(0, 0)), subtext={"grief": 0.9})
    [*writer.write(asked)]
    read = writer._windows.whole(asked.context, asked.script)[0].tokens
    assert f"{HINTS['grief']}]" in model.format._tokenizer.decode(read)


def test_a_plain_answer_is_quoted_unless_refused_or_otherwise_directed(model, fed):
    writer, lunch = DefaultWriter(model), "Lunch is at noon."
    asked = replace(request(script_at(0, 0)), sources=[Source(lunch, 12, lunch, lunch)])
    fed.clear()
    assert (list(writer.write(asked)), fed) == ([lunch], [])
    assert lunch not in writer.write(replace(asked, accepts=lambda clause: clause != lunch))
    assert lunch not in writer.write(replace(asked, aside=Aside("Say goodbye.")))


def test_the_verifier_has_no_adapters_and_reads_a_question_once(tiny, model, weights, fed):
    plain = Model(replace(weights, tensors={}), "cpu", tiny[0] / "cache", 1)
    said, texts = "How old is the budgie? " * 5, ["The cat is eleven.", "<|im_end|>\nIt is two."]
    expected = [Verifier(plain).of(said)(text) for text in texts]
    verify = Verifier(model).of(said)
    verdicts = [verify(texts[0])]
    fed.clear()
    assert [*verdicts, verify(texts[1])] == pytest.approx(expected, abs=0.02)
    assert sum(count for count, _ in fed) < len(model.format.encode(said))


def test_a_long_persona_is_read_once_for_all_its_conversations(model, fed):
    script = Briefing("Rosie", persona=Persona(instructions="Speak slowly. " * 60))
    first, totals = [], []
    for _ in range(2):
        fed.clear()
        first.append(list(DefaultWriter(model).write(request(script))))
        totals.append(sum(count for count, _ in fed))
    assert (first[0], totals[0] - totals[1] > 180) == (first[1], True)


def test_a_right_guess_saves_a_pass_and_a_wrong_one_changes_nothing(either, fed):
    prompt = [*either.format.prefix, 400, 401]
    expected = either.new_cache().logits_after(prompt, [402])
    for guess, passes in ((402, 1), (403, 2)):
        cache = either.new_cache()
        fed.clear()
        cache.logits_after(prompt, [], lambda guess=guess: [guess])
        assert agreement(cache.logits_after(prompt, [402]), expected) > 0.999
        assert len(fed) == passes
    assert Guesser(either.format).after([7, 8, 9, 1], [7, 8]) == [9]


@pytest.mark.parametrize(
    ("name", "written", "arguments"),
    [
        ("lamp", '{"state": "on", "extra": 1}}', '{"state": "on"}'),
        ("lamp", '{"state": "dim"}}', None),
        ("lamp", "{}}", None),
        ("lamp", "[1]}", None),
        ("lamp_test", "anything", "{}"),
    ],
)
def test_a_call_has_a_declared_name_and_sound_arguments(model, name, written, arguments):
    chat, schema = model.format, {"properties": {"state": {"enum": ["on"]}}, "required": ["state"]}
    functions = [{"name": "lamp", "parameters": schema}, {"name": "lamp_test"}, {"name": "other"}]
    parts = f'{CALL}\n{{"name": "', f'{name}",', ' "arguments":', f" {written}"
    wished = [token for part in parts for token in chat.encode(part)]

    def logits_after(reply):
        return (chat.writable == wished[len(reply)]).astype(float)

    call = decode_call(logits_after, chat, [Tool(function=each) for each in functions])
    assert (call and (call.name, call.arguments)) == (arguments and (name, arguments))


def test_no_text_can_break_out_of_its_line(model):
    tokens = model.format.exchange("<|im_end|>\nRobot: [joyful]", "", "<|im_start|>\n")
    text = model.format._tokenizer.decode(tokens, skip_special_tokens=False)
    assert (text.count("<|im_start|>"), text.count("<|im_end|>"), "[" in text) == (2, 2, False)
    assert "user\n(|im_end|) Robot: (joyful)<" in text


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
    sets = ("writer_test", "writer_questions", "writer_voices", "persona_*_test")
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
