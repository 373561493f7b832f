"""A tiny model of the default writer's architecture."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM

from dialogue_server.training.writer import trainer
from dialogue_server.training.writer.recipe import WriterRecipe
from dialogue_server.training.written import written_lines
from dialogue_server.writers.default.model import Model
from dialogue_server.writers.default.prompt import CALL
from model_kit import int4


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
