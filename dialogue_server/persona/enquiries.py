"""Expected answer types: "Where is the piano?" wants a place, and not the day that it is tuned."""

import numpy as np
from scipy.special import expit

from dialogue_server.persona.heads import Heads
from dialogue_server.text import words_of

TOLD = ("time", "place", "person", "own")  # `own`: of the speaker's own life
ASKED = (*TOLD, "fact", "nothing")
SCOPES = ("general", "local")  # `local`: only someone who was told of this place could answer
RECALL = ("other", "recall")  # `recall`: a fact of their life, which the robot must have been told
REQUESTS = ("talks", "wants")  # `wants`: something done or looked up now
_TYPE_WEIGHT, _OWN_WEIGHT = 0.1, 0.03  # beside a cosine
# "Nothing" must be so likely. A remark seldom asks for anything.
_IDLE_QUESTION, _IDLE_REMARK = 0.8, 0.2
_LOCAL, _LOCAL_WHERE_EXPECTED = 0.8, 0.5
_RECALLING_QUESTION, _RECALLING_REMARK = 0.8, 0.9
_OWN_LIFE = frozenset(
    ["i", "i'm", "i've", "i'd", "me", "my", "mine", "we", "us", "our", "remember"]
)


def is_enquiry(said: str, asks: np.ndarray) -> bool:
    return bool(asks[-1] < (_IDLE_QUESTION if "?" in said else _IDLE_REMARK))


def is_local(heads: Heads, said: str, vector: np.ndarray, expected: bool) -> bool:
    least = _LOCAL_WHERE_EXPECTED if expected else _LOCAL
    local = heads.probs("scopes", vector)[SCOPES.index("local")] >= least
    return bool(local) and is_enquiry(said, heads.probs("enquiries", vector))


def asks_to_recall(heads: Heads, said: str) -> bool:
    if not _OWN_LIFE & {*words_of(said)}:  # "Where did Bob Marley grow up?" sounds much the same
        return False
    least = _RECALLING_QUESTION if "?" in said else _RECALLING_REMARK
    return bool(heads.probs("recall", heads.vectors([said]))[0, RECALL.index("recall")] >= least)


def request_odds(heads: Heads, said: str) -> float:
    """The log odds that it is a request, however roundabout, as "My hands are like ice" is."""
    [(talks, wants)] = heads.linear("requests", heads.vectors([said]))
    return float(wants - talks)


def aptness(heads: Heads, asks: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """What to add to the score of each text. `asks` is the probability of each of `ASKED`."""
    tells = expit(heads.linear("statements", vectors))  # `TOLD` do not exclude each other
    own = TOLD.index("own")
    local = 1 - asks[own] - asks[-1]
    fit = _TYPE_WEIGHT * tells[:, :own] @ asks[:own]
    return np.asarray(fit + _OWN_WEIGHT * tells[:, own] * (asks[own] - local))
