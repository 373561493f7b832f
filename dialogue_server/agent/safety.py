"""Noticing talk of suicide, self-harm or abuse. A trained classifier, and no clinical tool."""

import re
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from model_kit.hub import model_file
from model_kit.sessions import open_session
from model_kit.tensors import load_tensors

SHIPPED_SAFETY = Path(__file__).with_name("safety.safetensors")
_ENCODER = "Xenova/all-MiniLM-L6-v2"
_PASSAGE_WORDS = 40


class SentenceEncoder:
    def __init__(self, threads: int) -> None:
        self._session = open_session(model_file(_ENCODER, "onnx/model.onnx"), threads)
        self._tokenizer = Tokenizer.from_file(str(model_file(_ENCODER, "tokenizer.json")))
        self._tokenizer.no_padding()

    def embed(self, text: str) -> np.ndarray:
        # Without punctuation, so that typed and recognised text look alike.
        plain = re.sub(r"[^\w' ]", " ", text.replace("\u2019", "'"))
        ids = np.array([self._tokenizer.encode(plain).ids])
        feeds = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = self._session.run(None, feeds)[0][0].mean(0)
        return np.asarray(mean / np.linalg.norm(mean))


def passages(text: str) -> list[str]:
    """Each sentence, and overlapping stretches, so that small talk cannot bury a disclosure."""
    words, step = text.split(), _PASSAGE_WORDS // 2
    starts = range(0, max(len(words) - step, 1), step)
    stretches = [" ".join(words[start : start + _PASSAGE_WORDS]) for start in starts]
    sentences = [s for s in re.split(r"(?<=[.!?])\s+", " ".join(words)) if len(s.split()) >= 3]
    return list(dict.fromkeys(stretches + sentences))


def similarities(embeddings: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """The classifier's kernel, between unit vectors."""
    return np.asarray(np.exp(2 * (np.einsum("ad,bd->ab", embeddings, examples) - 1)))


class CrisisDetector:
    """A support-vector machine over sentence embeddings."""

    def __init__(self, encoder: SentenceEncoder, weights: Path) -> None:
        self._encoder = encoder
        self._tensors, _ = load_tensors(weights, "safety")

    def is_crisis(self, text: str) -> bool:
        embeddings = np.array([self._encoder.embed(passage) for passage in passages(text)])
        scores = similarities(embeddings, self._tensors["examples"]) @ self._tensors["weights"]
        return bool(scores.max() > self._tensors["threshold"][0])
