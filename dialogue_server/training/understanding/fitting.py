"""`empathos train understanding`: the heads are small, so most of the time goes on encoding."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from dialogue_server.encoders.embedder import MODEL, VectorSource
from dialogue_server.persona.activities.answers import KINDS, AnswerReader
from dialogue_server.persona.activities.senses import AXES, CONCERNS, FAMILIES, sense_inputs
from dialogue_server.persona.commands.classifier import LABELS, suspicion, wording
from dialogue_server.persona.enquiries import ASKED, RECALL, REQUESTS, SCOPES, TOLD
from dialogue_server.persona.heads import SHIPPED_HEADS, Heads
from dialogue_server.persona.remembering.topics import TOPICS
from dialogue_server.persona.subtext import MEANINGS, subtext_inputs
from dialogue_server.training.safety.real import drawn
from dialogue_server.training.understanding import examples, matching, subtext_examples
from dialogue_server.training.written import written_lines
from model_kit.tensors import Tensors, save_tensors

_ORDINARY_TURNS, _HARD_TURNS = 40_000, 1500
_SECOND_LOOKS = 0.05  # of ordinary turns, at most
_CONFIDENCES, _SMALL_TALK, _REMARKS = 400, 200, 300
_LOCAL_QUESTIONS, _OTHER_QUESTIONS = 2500, 400
_PADDED_ONE_IN = 3


def train_understanding(data: Path, out: Path, embedder: VectorSource) -> Path:
    names = ("commands", "answers", "degrees", "topics")
    written = {name: examples.labelled(f"understanding/{name}") for name in names}
    vectors = embedder.vectors([text for pairs in written.values() for text, _ in pairs])
    tensors = {"mean": vectors.mean(0), "spread": vectors.std(0).clip(0.01)}  # a few never vary
    heads = Heads(tensors, embedder)
    ordinary = examples.ordinary_turns(data, "train")
    local, personal = examples.questions_on_facts()
    _fit_commands(heads, written["commands"], ordinary, local + personal)
    tensors |= _scopes(heads, local, personal, ordinary) | _recall(heads, local, personal, ordinary)
    tensors |= _classifier("answers", heads, written["answers"], KINDS)
    tensors |= _senses(heads, written["degrees"])
    tensors |= _classifier("concerns", heads, examples.labelled("understanding/concerns"), CONCERNS)
    rated = examples.ratings("train") + examples.ratings("valid")
    tensors |= matching.fit(matching.cases_of(AnswerReader(heads), rated))
    real = [(text, "private") for text in examples.confidences(data, "train", _CONFIDENCES)]
    real += [(text, "other") for text in examples.small_talk(data, _SMALL_TALK)]
    tensors |= _classifier("topics", heads, written["topics"] + real, TOPICS, 0.01)
    asked = examples.labelled("understanding/requests")
    asked += [(text, "talks") for text in drawn(ordinary, _REMARKS)]
    tensors |= _classifier("requests", heads, asked, REQUESTS, 0.01)
    tensors |= _answer_types(heads, ordinary) | _subtext(heads, data)
    halved = {name: np.asarray(tensor, np.float16) for name, tensor in tensors.items()}
    save_tensors(path := out / SHIPPED_HEADS.name, "understanding", halved, {"base_model": MODEL})
    return path


def _fit_commands(
    heads: Heads, written: list[tuple[str, str]], ordinary: list[str], questions: list[str]
) -> None:
    """The second look learns from the other turns that the first finds most like a command."""
    seen = drawn(ordinary, _ORDINARY_TURNS) + questions
    texts, labels = zip(*written, *((text, "none") for text in seen), strict=True)
    weights = [5.0] * len(written) + [0.2] * len(seen)
    first = LogisticRegression(C=10, max_iter=100, tol=1e-5)
    first.fit(wording(texts), [LABELS.index(label) for label in labels], weights)
    heads.tensors |= _of("commands.wording", first)
    odds = suspicion(heads, others := ordinary + questions)
    heads.tensors["commands.gate"] = np.quantile(odds[: len(ordinary)], [1 - _SECOND_LOOKS])
    hard = [(others[number], "none") for number in np.argsort(-odds)[:_HARD_TURNS]]
    heads.tensors |= _classifier("commands", heads, written + hard, LABELS)


def _classifier(
    name: str,
    heads: Heads,
    pairs: Sequence[tuple[str, str]],
    labels: Sequence[str],
    looseness: float = 0.03,
) -> Tensors:
    texts, named = zip(*pairs, strict=True)
    model = LogisticRegression(C=looseness, class_weight="balanced", max_iter=300)
    head = _of(name, model.fit(heads.vectors(texts), [labels.index(label) for label in named]))
    if len(labels) > 2:
        return head
    # Of two labels, the library gives only the second's logit.
    return {key: np.concatenate([0 * part, part], axis=-1) for key, part in head.items()}


def _scopes(heads: Heads, local: list[str], personal: list[str], ordinary: list[str]) -> Tensors:
    meant = subtext_examples.part(subtext_examples.written(), False)
    general = [turn.said for turn in meant if "?" in turn.said and turn.meaning != "asks_fact"]
    general += written_lines("answering/talk") + drawn(personal, _OTHER_QUESTIONS)
    general += drawn((turn for turn in ordinary if "?" in turn), _OTHER_QUESTIONS)
    pairs = [(text, "local") for text in drawn(local, _LOCAL_QUESTIONS)]
    pairs += [(text, "general") for text in general] + examples.labelled("understanding/scopes") * 3
    return _classifier("scopes", heads, pairs, SCOPES, 0.003)


def _recall(heads: Heads, local: list[str], personal: list[str], ordinary: list[str]) -> Tensors:
    meant = subtext_examples.part(subtext_examples.written(), False)
    talk = [turn.said for turn in meant if turn.meaning != "asks_fact"]
    others = drawn(local, _REMARKS)
    for turns in (talk, ordinary):
        others += drawn((turn for turn in turns if "?" in turn), _OTHER_QUESTIONS)
        others += drawn((turn for turn in turns if "?" not in turn), _OTHER_QUESTIONS)
    pairs = examples.labelled("understanding/recall") + [(text, "other") for text in others]
    pairs += [(text, "recall") for text in drawn(personal, _OTHER_QUESTIONS)]
    return _classifier("recall", heads, pairs, RECALL, 0.003)


def _answer_types(heads: Heads, ordinary: list[str]) -> Tensors:
    texts, told = zip(*examples.labelled("understanding/statements"), strict=True)
    vectors = heads.vectors(texts)
    model = partial(LogisticRegression, C=0.03, class_weight="balanced", max_iter=300)
    each = [model().fit(vectors, [kind in kinds.split() for kinds in told]) for kind in TOLD]
    remarks = drawn((turn for turn in ordinary if "?" not in turn), _REMARKS)
    asked = examples.labelled("understanding/enquiries") + [(text, "nothing") for text in remarks]
    return _side_by_side("statements", each) | _classifier("enquiries", heads, asked, ASKED)


def _subtext(heads: Heads, data: Path) -> Tensors:
    both = subtext_examples.written(), subtext_examples.real(data)
    turns = [turn for each in both for turn in subtext_examples.part(each, False)]
    inputs = np.array([subtext_inputs(heads, turn.said, turn.earlier) for turn in turns])
    model = LogisticRegression(C=0.004, max_iter=100, tol=1e-3)
    return _of("subtext", model.fit(inputs, [MEANINGS.index(turn.meaning) for turn in turns]))


def _senses(heads: Heads, pairs: Sequence[tuple[str, str]]) -> Tensors:
    asides = cycle(written_lines("understanding/asides"))
    padded = [(next(asides).format(text), sense) for text, sense in pairs[::_PADDED_ONE_IN]]
    texts, named = zip(*pairs, *padded, strict=True)
    senses = [*dict.fromkeys(named)]
    model = LogisticRegression(C=0.03, max_iter=100, tol=1e-3)
    model.fit(sense_inputs(texts, heads.vectors(texts)), [senses.index(sense) for sense in named])
    lines = [sense.replace("-", "nan").split() for sense in senses]
    return _of("senses", model) | {
        "senses.places": np.array([line[1 : 1 + len(AXES)] for line in lines], float),
        "senses.families": np.eye(len(FAMILIES))[[FAMILIES.index(line[0]) for line in lines]],
    }


def _side_by_side(name: str, models: Sequence[Any]) -> Tensors:
    return {
        f"{name}.weight": np.column_stack([model.coef_.ravel() for model in models]),
        f"{name}.bias": np.hstack([model.intercept_ for model in models]),
    }


def _of(name: str, model: Any) -> Tensors:
    return {f"{name}.weight": model.coef_.T, f"{name}.bias": model.intercept_}
