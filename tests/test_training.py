import csv
import gzip

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.agent.prompt import Style
from dialogue_server.agent.weights import AgentWeights
from dialogue_server.training.agent.curriculum import plan_steps
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.trainer import Trainer
from dialogue_server.training.corpora import empathetic_dialogues, style_of, written_dialogues
from model_kit.errors import SetupError

CPU = torch.device("cpu")
TALKS = {
    "sad": ['My "dog_comma_ Rex, died.', "I am so sorry."],
    "joyful": ["I won the race!", "Well done! Was it close?"],
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for corpus in ("empatheticdialogues", "dailydialog"):
        (folder / "text" / corpus).mkdir(parents=True)
    with gzip.open(folder / "text/empatheticdialogues/train.csv.gz", "wt", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONE, quotechar=None)
        writer.writerow(["conv_id", "context", "prompt", "utterance"])
        for number, (emotion, texts) in enumerate([*TALKS.items()] * 20):
            writer.writerows([number, emotion, "Today", t.replace(",", "_comma_")] for t in texts)
    (folder / "text/dailydialog/dialogues_train.txt.gz").write_bytes(gzip.compress(b""))
    (folder / "text/dailydialog/dialogues_emotion_train.txt").touch()
    return folder


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """Over a tiny Llama with random weights, in a folder."""
    folder = tmp_path_factory.mktemp("base")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words = " ".join(["The user feels", *EMOTIONS, *Style, *TALKS["sad"], *TALKS["joyful"]])
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator([words], trainers.BpeTrainer(initial_alphabet=alphabet))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2}
    config = LlamaConfig(vocab_size=tokenizer.get_vocab_size(), num_attention_heads=2, **shape)
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(folder)
    rates = {"adapter_rate": 5e-3, "head_rate": 5e-3}
    return Recipe(base_model=str(folder), dialogues=40, frozen_layers=0, batch_tokens=300, **rates)


def test_the_corpus_is_read_with_its_commas_and_bare_quotes(data):
    dialogues = empathetic_dialogues(data, "train")
    assert len(dialogues) == 40
    assert dialogues[0].exchanges[0].said == 'My "dog, Rex, died.'


def test_a_missing_corpus_names_the_setting(data):
    with pytest.raises(SetupError, match="EMPATHOS_DATA"):
        empathetic_dialogues(data, "test")


def test_all_four_losses_fall(data, recipe, tmp_path):
    trainer = Trainer(recipe, tmp_path, CPU)
    steps = plan_steps(data, recipe, trainer.prompt)
    step = next(s for s in steps if any(tree.choices for batch in s.batches for tree in batch))
    first, *_, last = (trainer.take_step(step._replace(schedule=1)) for _ in range(20))
    assert set(first) == {"reply", "next_sentence", "emotion", "circumplex"}
    assert all(last[name] < 0.95 * first[name] for name in first)


def test_a_resumed_run_ends_where_an_unbroken_one_does(data, recipe, tmp_path):
    unbroken = AgentWeights.load(Trainer(recipe, tmp_path / "whole", CPU).run(data))
    stopped = Trainer(recipe, tmp_path / "broken", CPU)
    steps = list(plan_steps(data, recipe, stopped.prompt))[:-2]
    assert steps[-1].polishing
    for step in steps:
        stopped.take_step(step)
    stopped.save()
    again = Trainer(recipe, tmp_path / "broken", CPU)
    assert again.steps_done == len(steps)
    for name, tensor in AgentWeights.load(again.run(data)).tensors.items():
        np.testing.assert_allclose(tensor, unbroken.tensors[name], atol=2e-3)
    with pytest.raises(SetupError, match="other settings"):
        Trainer(recipe.model_copy(update={"seed": 1}), tmp_path / "broken", CPU)


@pytest.mark.parametrize(
    ("reply", "style"),
    [
        ("I'm so sorry. What happened?", Style.ASKS),
        ("I hope it goes well.", Style.SAYS),
        ("My kids did that too. How old are yours?", Style.SHARES),
    ],
)
def test_replies_about_the_listeners_own_life_are_tagged(reply, style):
    assert style_of(reply) == style


def test_written_examples_use_known_emotions():
    emotions = {e.emotion for dialogue in written_dialogues() for e in dialogue.exchanges}
    assert {"neutral", "sad"} < emotions <= set(EMOTIONS)
