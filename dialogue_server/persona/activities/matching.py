"""How well an answer fits each of a lab's labels: by its words, its meaning, and its degree."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dialogue_server.causality.concepts import content_words
from dialogue_server.encoders.embedder import LAYERS
from dialogue_server.persona.activities.numbers import is_denied, tokens_of
from dialogue_server.persona.activities.senses import Ruler, ruler_of, sense_inputs
from dialogue_server.persona.heads import Heads

_FRAME = re.compile(r"^(?:it's|it is|it was|i'm|i am|i was|i feel|i felt) | (?:today|now)$")
_PAUSE, _CONJUNCTION = re.compile(r"[,.;!?] "), re.compile(r"(?i) (?:but|because) ")
_AFTERTHOUGHTS = (["really"], ["actually"], ["though"], ["i'm", "afraid"], ["you", "know"])
_ALMOST = re.compile(r"\b(?:almost|nearly|practically|virtually|pretty much|just about) (?=\w)")
_MOST_CLAUSES = 4
_INTENSIFIERS = {"very", "really", "extremely", "strongly", "completely", "totally", "absolutely"}
_OTHER_PEOPLE = {"my", "he", "she", "they", "we"}
_STEM_LETTERS = 4


class Phrase(NamedTuple):
    tokens: list[str]
    vector: np.ndarray
    senses: np.ndarray  # the probability of each


class Question(NamedTuple):
    text: str
    labels: list[Phrase]
    ruler: Ruler


def phrases_of(heads: Heads, texts: Sequence[str], labels: Sequence[str]) -> list[Phrase]:
    vectors = heads.vectors(texts)
    senses = heads.probs("senses", sense_inputs(texts, vectors))
    # As one word, so that "nearly every day" quotes "almost every day", and not "every day".
    tokens = [_ALMOST.sub("~", " ".join(tokens_of(text, labels))).split() for text in texts]
    return [Phrase(*parts) for parts in zip(tokens, vectors, senses, strict=True)]


def question_of(heads: Heads, text: str, labels: Sequence[str]) -> Question:
    phrases = phrases_of(heads, labels, labels)
    troubled = heads.probs("concerns", heads.vectors([text]))[0, 0]
    return Question(text, phrases, ruler_of(heads, np.array([p.senses for p in phrases]), troubled))


def with_clauses(said: str, labels: Sequence[str]) -> list[str]:
    """The whole, and then its parts if it has several, since "Often, when it's dry" is diluted."""
    parts = [
        part
        for number, part in enumerate(_PAUSE.split(said))
        if (words := _words(tokens_of(part, labels))) and not (number and words in _AFTERTHOUGHTS)
    ]
    whole = ", ".join(parts) or said
    clauses = [clause for part in parts for clause in _CONJUNCTION.split(part)]
    return [whole, *clauses] if 1 < len(clauses) <= _MOST_CLAUSES else [whole]


def named(tokens: Sequence[str], labels: Sequence[str]) -> str | None:
    """The label that was said, with nothing but hedges around it."""
    said = " ".join(_words(tokens))
    *start, last = said.split() or [""]
    stressed_first = " ".join([last, *start]) if last in _INTENSIFIERS else ""  # "agree, strongly"
    for wanted in filter(None, (said, _FRAME.sub("", said), stressed_first)):
        same = [label for label in labels if " ".join(_words(tokens_of(label, labels))) == wanted]
        if len(same) == 1:
            return same[0]
    return None


def label_probs(heads: Heads, rows: np.ndarray) -> np.ndarray:
    """From `features`. What they leave of 1 is for none of the labels."""
    logits = heads.linear("matching", np.tanh(heads.linear("matching.hidden", rows)))
    return np.asarray(softmax(np.append(logits, 0))[:-1])


def features(
    heads: Heads, phrases: Sequence[Phrase], question: Question, doubts: Sequence[float]
) -> np.ndarray:
    """A row for each label: its own fit, its rivals' best, and what is the same for all."""
    said, clauses, labels = phrases[0], phrases[1:] or phrases, question.labels
    tokens = _as_stressed(said.tokens, [label.tokens for label in labels])
    asked = " ".join([question.text, *(" ".join(label.tokens) for label in labels)])
    own_words = _content_stems(" ".join(tokens)) - _content_stems(asked)
    quoted, denied = _quoted(tokens, [_words(label.tokens) for label in labels])
    shared, refused = _shared(tokens, [label.tokens for label in labels])
    alone = _whole(shared, labels) * (not own_words)
    likeness = np.array([[_likeness(p.vector, label.vector) for label in labels] for p in phrases])
    lead = likeness[..., -1].max(0) - likeness[..., -1].max(0).mean()

    ruler, theirs = question.ruler, np.array([label.senses for label in labels])
    by_whole = np.tensordot(said.senses, ruler.votes, 1)
    each = np.array([clause.senses for clause in clauses]) @ ruler.votes[..., 2]
    by_clauses = each.sum(0) / max(each.sum(), 1)
    by_whole[:, 2] = (by_whole[:, 2] + by_clauses) / 2  # an aside can sway the whole
    votes = np.column_stack([by_whole[:, 2], by_clauses, theirs @ said.senses])
    families = heads.tensors["senses.families"]
    family, their_family = said.senses @ families, theirs.mean(0) @ families
    ungraded = 1 - min(ruler.fits.max(), 1)

    # Where labels are things, naming one settles it. Where they are degrees, its sense must agree.
    weighed = [ungraded * lead, ungraded * quoted, ungraded * shared, quoted * by_whole[:, 2]]
    worded = [quoted, denied, shared, refused, alone, likeness[0], *weighed]
    own = np.column_stack([*worded, by_whole, each[-1], votes[:, 1:], np.log(votes + 0.02)])
    rivals = [np.delete(own, number, 0).max(0) for number in range(len(own))]
    elsewhere = np.log1p(len(own_words)), bool(_OTHER_PEOPLE & {*tokens})
    kinship = family @ their_family, their_family[-1]
    torn = max(quoted.sum() - 1, 0), "or" in tokens, "and" in tokens
    negated = is_denied(tokens, len(tokens)) or tokens[:1] == ["no"]
    common = [*ruler.fits, *family, *kinship, *elsewhere, *torn, ungraded * negated, *doubts]
    return np.hstack([own, rivals, np.tile(common, (len(own), 1))])


def _words(tokens: Sequence[str]) -> list[str]:
    return [token for token in tokens if token != ","]


def _content_stems(text: str) -> set[str]:
    return {word[:_STEM_LETTERS] for word in content_words(text)}


def _whole(shared: np.ndarray, labels: Sequence[Phrase]) -> np.ndarray:
    """Marks the one longest label whose words were all said, in any order."""
    sizes = np.isclose(shared, 1) * [len(_words(label.tokens)) for label in labels]
    longest = (sizes == sizes.max()) & (sizes > 0)
    return np.asarray(longest * (longest.sum() == 1))


def _as_stressed(tokens: Sequence[str], labels: Sequence[Sequence[str]]) -> list[str]:
    """Where the labels have one intensifier, any other stands for it."""
    theirs = {word for label in labels for word in label} & _INTENSIFIERS
    own = theirs.pop() if len(theirs) == 1 else None
    return [own if own and token in _INTENSIFIERS else token for token in tokens]


def _quoted(tokens: Sequence[str], labels: Sequence[list[str]]) -> np.ndarray:
    """[2, label]: said, and said to be denied. "Good" is not said in "very good"."""
    found, left = np.zeros((2, len(labels))), list(tokens)
    for number in sorted(range(len(labels)), key=lambda n: -len(labels[n])):
        size = len(labels[number])
        for start in range(len(left)):
            if size and left[start : start + size] == labels[number]:
                found[int(is_denied(tokens, start)), number] = 1
                left[start : start + size] = [""] * size
    return found


def _shared(tokens: Sequence[str], labels: Sequence[Sequence[str]]) -> np.ndarray:
    """[2, label]: the part of its words that was said in its sense, and in the opposite one.

    A word counts for how few labels have it.
    """

    def stems(words: Sequence[str]) -> set[tuple[str, bool]]:
        return {(w[:_STEM_LETTERS], is_denied(words, n)) for n, w in enumerate(words) if w != ","}

    said, bags = stems(tokens), [stems(label) for label in labels]
    holders = Counter(stem for bag in bags for stem in bag)

    def weight(bag: set[tuple[str, bool]]) -> float:
        return sum(1 / holders[stem] ** 2 for stem in bag)

    senses = said, {(stem, not denied) for stem, denied in said} - said
    return np.array(
        [[weight(bag & sense) / (weight(bag) or 1) for bag in bags] for sense in senses]
    )


def _likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A cosine for each of the encoder's layers that we keep."""
    ours, theirs = (vector.reshape(len(LAYERS), -1) for vector in (first, second))
    norms = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return np.asarray((ours * theirs).sum(1) / norms)
