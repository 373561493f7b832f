"""Corpora and models with random weights, small enough to train in a moment."""

import gzip

import torch
from tokenizers import BertWordPieceTokenizer, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

from dialogue_server.affect.circumplex import EMOTIONS

TALKS = {
    "sad": ['My "dog, Rex, died.', "I am so sorry.", "I miss him <b>so</b> much."],
    "joyful": ["I won the race!", "Well done! Was it close?"],
}
_TEXT = " ".join(["The user feels", *EMOTIONS, *TALKS["sad"], *TALKS["joyful"]])


def corpora(folder):
    empathetic, daily = (folder / "text" / name for name in ("empatheticdialogues", "dailydialog"))
    empathetic.mkdir(parents=True)
    daily.mkdir()
    rows = ["conv_id,context,prompt,utterance"] + [
        f"{number},{emotion},Today,{text.replace(',', '_comma_')}"
        for number, (emotion, texts) in enumerate([*TALKS.items()] * 20)
        for text in texts
    ]
    for split in ("train", "valid", "test"):
        (empathetic / f"{split}.csv.gz").write_bytes(gzip.compress("\n".join(rows).encode()))
    for split in ("train", "validation", "test"):
        turns = f"Where is the bank ? __eou__ Turn left for {split} . __eou__ Hooray ! __eou__\n"
        (daily / f"dialogues_{split}.txt").write_text(turns)
        (daily / f"dialogues_emotion_{split}.txt").write_text("0 0 4 \n")
    return folder


def causal_model(folder, family, **shape):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator([_TEXT], trainers.BpeTrainer(initial_alphabet=alphabet))
    return _save(AutoModelForCausalLM, family, tokenizer, folder, **shape)


def encoder(folder):
    tokenizer = BertWordPieceTokenizer()
    tokenizer.train_from_iterator([_TEXT], min_frequency=1)
    return _save(AutoModel, "bert", tokenizer, folder)


def _save(kind, family, tokenizer, folder, **shape):
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2} | shape
    vocabulary = {"vocab_size": tokenizer.get_vocab_size(), "bos_token_id": 0, "eos_token_id": 0}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, num_hidden_layers=2, **shape, **vocabulary)
    kind.from_config(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
