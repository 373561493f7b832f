"""The frozen encoder and its heads, which both guards ask about a suspicious text."""

from threading import Lock
from weakref import WeakValueDictionary

import numpy as np

from dialogue_server.encoders.classifier import Classifier
from dialogue_server.encoders.embedder import Embedder
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError

_loaded: WeakValueDictionary[object, Embedder] = WeakValueDictionary()
_loading = Lock()  # the guards may be loaded side by side


def embedder_for(classifier: Classifier, part: str, *more_heads: str) -> Embedder:
    """One serves both guards, since it takes 400 MB."""
    tensors = classifier.weights.tensors
    if not all(f"heads.{name}.weight" in tensors for name in ("second", *more_heads)):
        raise SetupError(
            f"These {part} weights are from an older release: leave out --{part}-weights, or make "
            f"them again with `empathos train {part}`."
        )
    key = classifier.cache, classifier.threads
    with _loading:
        return _loaded.get(key) or _loaded.setdefault(key, Embedder(*key))


def head_logits(weights: AdapterWeights, name: str, vectors: np.ndarray) -> np.ndarray:
    return np.array(
        [weights.head(name, np.maximum(weights.head(f"{name}.hidden", v), 0)) for v in vectors]
    )
