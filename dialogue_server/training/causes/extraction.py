"""How well the extractor, as it is served, finds causes."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np

from dialogue_server.causality.clauses import Words
from dialogue_server.causality.extractor import Extractor
from dialogue_server.causality.lines import Line
from dialogue_server.training.causes.cases import Case, clause_spans, overlaps, reccon, reman
from dialogue_server.training.corpora import Split, empathetic_dialogues
from dialogue_server.training.report.statistics import Figures, figure
from dialogue_server.training.written import written_lines

Judged = list[tuple[np.ndarray, np.ndarray]]  # for each case, its scores and the truth
_THRESHOLDS = np.arange(0.2, 0.71, 0.05)
_ACKNOWLEDGEMENT = "I see."  # the same after both, so that the robot's line gives nothing away


def positive_f1(hits: float, false_alarms: float, misses: float, _: float) -> float:
    return 2 * hits / max(2 * hits + false_alarms + misses, 1e-9)


def macro_f1(*counts: float) -> float:
    return (positive_f1(*counts) + positive_f1(*reversed(counts))) / 2


def _counts(judged: Judged, threshold: float) -> np.ndarray:
    """Hits, false alarms, misses and right refusals: a row for each, and a column a case."""
    return np.array(
        [np.bincount(2 * (s < threshold) + (truth == 0), minlength=4) for s, truth in judged]
    ).T


def best_threshold(judged: Judged, of: Callable[..., float] = macro_f1) -> float:
    """Smoothed, because the validation sets are small."""
    scores = [of(*_counts(judged, threshold).sum(1)) for threshold in _THRESHOLDS]
    return float(_THRESHOLDS[1 + np.convolve(scores, np.ones(3), "valid").argmax()])


def entailments(extractor: Extractor, cases: list[Case]) -> Judged:
    """RECCON's task: is each turn up to an emotional one a cause of its emotion?"""
    judged = []
    for case in cases:
        lines, scores = [*map(extractor.read, case.lines)], []
        for feeling in case.feelings:
            heard = lines[: feeling.line + 1]
            emotions = range(len(heard[-1].clauses))
            best = extractor.scores(heard, case.speakers, emotions).max(0, initial=0)
            scores += [part.max(initial=0) for part in _by_line(best, heard)]
        judged.append((np.array(scores), _distances_and_truth(case)[1]))
    return judged


def _by_line(scores: np.ndarray, lines: list[Line]) -> list[np.ndarray]:
    return np.split(scores, [*accumulate(len(line.clauses) for line in lines[:-1])])


def _distances_and_truth(case: Case) -> np.ndarray:
    rows = [(f.line - n, n in f.causes) for f in case.feelings for n in range(f.line + 1)]
    return np.array(rows, int).reshape(-1, 2).T


def _by_position(training: Judged, cases: Judged) -> Judged:
    """Replaces each distance by how often a candidate at that distance is a cause."""
    distances, truth = map(np.concatenate, zip(*training, strict=True))
    rate = cache(
        lambda distance: truth[distances == distance].sum() / (1 + sum(distances == distance))
    )
    return [(np.array([rate(distance) for distance in found]), truth) for found, truth in cases]


def _clause_table(extractor: Extractor, case: Case) -> np.ndarray:
    """Rows of score, distance and truth, with a column for each feeling and clause."""
    (text,), columns = case.lines, []
    line = extractor.read(text)
    spans = clause_spans(text, line.clauses)
    for feeling in case.feelings:
        if emotions := [n for n, span in enumerate(spans) if overlaps(span, [feeling.span])]:
            scores = extractor.scores([line], [0], emotions).max(0)
            for number, span in enumerate(spans):
                offset = min((number - emotion for emotion in emotions), key=abs)
                columns.append((scores[number], offset, overlaps(span, feeling.causes[0])))
    return np.array(columns).reshape(-1, 3).T


def _f1s(judged: Judged, threshold: float) -> Figures:
    counts = _counts(judged, threshold)
    return {
        "macro_f1": figure(*counts, of=macro_f1),
        "positive_f1": figure(*counts, of=positive_f1),
    }


def _beside_position(
    judged: Judged, threshold: float, training: Judged, valid: Judged, scored: Judged
) -> Figures:
    baseline = _by_position(training, scored)
    return {
        "candidates": sum(len(truth) for _, truth in judged),
        "causes": int(sum(truth.sum() for _, truth in judged)),
        **_f1s(judged, threshold),
        "position_only": _f1s(baseline, best_threshold(_by_position(training, valid))),
    }


def score_reccon(extractor: Extractor, data: Path, split: Split) -> Figures:
    splits: tuple[Split, ...] = ("train", "valid", split)
    positions = ([(*_distances_and_truth(c),) for c in reccon(data, name)] for name in splits)
    judged = entailments(extractor, reccon(data, split))
    return _beside_position(judged, extractor.threshold, *positions)


def score_reman(extractor: Extractor, data: Path, split: Split) -> Figures:
    """Given the clause that holds an emotion, is each clause of its passage a cause?"""
    splits: tuple[Split, ...] = ("train", "valid", split)
    tables = [[_clause_table(extractor, case) for case in reman(data, name)] for name in splits]
    judged = [(scores, truth) for scores, _, truth in tables[-1]]
    positions = ([(offsets, truth) for _, offsets, truth in some] for some in tables)
    return _beside_position(judged, extractor.threshold, *positions)


def score_order(extractor: Extractor, split: Split) -> Figures:
    """Small talk and a cause in either order, then only a feeling: is the real cause on top?"""
    found: dict[str, list[bool]] = defaultdict(list)
    read = cache(extractor.read)
    for example in written_lines(f"held_out/causes_{split}"):
        kind, small_talk, cause, feeling = example.split(" | ")
        for order, turns in (("first", (cause, small_talk)), ("second", (small_talk, cause))):
            texts = [turns[0], _ACKNOWLEDGEMENT, turns[1], _ACKNOWLEDGEMENT, feeling]
            lines = [*map(read, texts)]
            scores = extractor.scores(lines, [0, 1, 0, 1, 0], range(len(lines[-1].clauses))).max(0)
            top = np.argmax([part.max() for part in _by_line(scores, lines)[::2]])
            for group in ("all", f"cause_{order}", kind):
                found[group].append(texts[2 * top] == cause)
    return {"conversations": len(found["all"])} | {name: figure(v) for name, v in found.items()}


def score_splitting(extractor: Extractor, data: Path, split: Split) -> Figures:
    """The cuts in openings that have lost their punctuation, against those made with it."""
    counts = []
    for dialogue in empathetic_dialogues(data, split)[:300]:
        said = dialogue.exchanges[0].said
        bare = " ".join(Words(said).plain)
        true = {clause.start for clause in Words(said).clauses()[1:]}
        found = {*accumulate(len(clause.split()) for clause in extractor.read(bare).clauses[:-1])}
        counts.append((len(true & found), len(found - true), len(true - found), 0))
    return {"turns": len(counts), "f1": figure(*zip(*counts, strict=True), of=positive_f1)}
