"""A linear model of words and word pairs, which seconds the detector's encoders.

It is cheap enough to learn from every ordinary turn of the corpora, so it removes false alarms that
the encoders, which see a sample, would raise.
"""

from functools import cache
from typing import Any

import numpy as np

from model_kit.tensors import Tensors


@cache
def hasher() -> Any:
    """scikit-learn takes a second to import, which a server spends while its models load."""
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(
        n_features=2**17,
        ngram_range=(1, 2),
        token_pattern=r"\w+",
        strip_accents="unicode",
        alternate_sign=False,
        binary=True,
        norm=None,
    )


def wording_features(texts: list[str], rarity: np.ndarray | None = None) -> Any:
    """A sparse matrix of what is present, or with `rarity`, of its TF-IDF."""
    from sklearn.preprocessing import normalize

    present = hasher().transform(texts)
    return present if rarity is None else normalize(present.multiply(rarity).tocsr())


def wording_logits(texts: list[str], fitted: Tensors) -> np.ndarray:
    """[text, 2]: for a crisis, and for an emergency or a call for help."""
    features = wording_features(texts, fitted["wording.rarity"])
    return np.asarray(features @ fitted["wording.weight"] + fitted["wording.bias"])
