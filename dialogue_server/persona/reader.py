"""Cross-encoders that judge whether a fact or a tool fits a turn, or only shares its subject."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Tokenizer

from dialogue_server.encoders import bert_graph
from dialogue_server.encoders.encoder import open_adapted
from dialogue_server.settings import Settings
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError
from model_kit.hub import model_file
from model_kit.jobs import give_way

BASE_MODEL = "cross-encoder/qnli-electra-base"
SHIPPED_READER = Path(__file__).with_name("reader.safetensors")


class Reader(Protocol):
    def logit(self, said: str, text: str) -> float:
        """The log odds that the text fits."""


class Readers(NamedTuple):
    """Their adapters share a file, each under its name here."""

    facts: Reader  # whether the text answers it
    tools: Reader  # whether it wants done what the text describes


def pair_tokenizer(base_model: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(model_file(base_model, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(bert_graph.MAX_TOKENS, direction="left")  # a question comes last
    return tokenizer


class CrossEncoder:
    def __init__(self, weights: AdapterWeights, cache: Path, threads: int) -> None:
        self._session = open_adapted("reader", bert_graph.write_electra, weights, cache, threads)
        self._tokenizer = pair_tokenizer(weights.base_model)

    def logit(self, said: str, text: str) -> float:
        give_way()
        pair = self._tokenizer.encode(said, text)
        parts = {"tokens": pair.ids, "kinds": pair.type_ids, "positions": range(len(pair))}
        feeds = {name: np.array([part]) for name, part in parts.items()}
        return float(self._session.run(None, feeds)[0].item())


def load_readers(settings: Settings) -> Readers:
    both = AdapterWeights.load(settings.reader_weights or SHIPPED_READER, "reader")

    def reader(task: str) -> CrossEncoder:
        own = (name for name in both.tensors if name.startswith(f"{task}."))
        if not (tensors := {name.removeprefix(f"{task}."): both.tensors[name] for name in own}):
            raise SetupError(
                f"These reader weights have none for {task}: leave out --reader-weights, or make "
                "them again with `empathos train reader`."
            )
        return CrossEncoder(replace(both, tensors=tensors), settings.cache, settings.threads)

    return Readers(*map(reader, Readers._fields))
