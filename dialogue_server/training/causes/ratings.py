"""Returned sheets summed up, each figure with a 95 % bootstrap interval over conversations.

Raters are averaged within a conversation first, so one that more of them judged weighs no more.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import ValidationError

from dialogue_server.training.causes.returned import Sheet, read_sheet
from dialogue_server.training.causes.sheets import ASPECTS, CHOICE, Item, Key
from dialogue_server.training.report.statistics import Figures, figure
from model_kit.errors import SetupError

# Two people do not agree on this many answers without one difference.
_BEYOND_CHANCE = 30
_Answers = dict[tuple[str, str], list[str]]


def score_sheets(key: Path, sheets: list[Path]) -> dict[str, Any]:
    """A figure that no answer bears on is None. Wins and losses are the first model's."""
    study = _read_key(key)
    returned = _read_each_once(sheets, study)
    answers: _Answers = defaultdict(list)
    for sheet in returned:
        for cell, answer in sheet.answers.items():
            answers[cell].append(answer)
    first, *others = study.models
    scores = {(m, a): _scores(study, answers, m, a) for m in study.models for a in ASPECTS}
    answered = {name for name, _ in answers}
    return {
        "conversations": len(study.conversations),
        "first_model": first,
        "means": {m: {a: _mean(scores[m, a].values()) for a in ASPECTS} for m in study.models},
        "change_from_first": {
            m: {a: _change(scores[m, a], scores[first, a]) for a in ASPECTS} for m in others
        },
        "first_against": {m: _preferences(study, answers, m) for m in others},
        "returned": {
            kind: {
                "sheets": sum(sheet.kind == kind for sheet in returned),
                "answers": sum(len(sheet.answers) for sheet in returned if sheet.kind == kind),
                "blanks": sum(sheet.blanks for sheet in returned if sheet.kind == kind),
                "rows_nobody_answered": len(items.keys() - answered),
            }
            for kind, items in (("ratings", study.ratings), ("ab", study.pairs))
        },
    }


def _read_key(path: Path) -> Key:
    try:
        return Key.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except (OSError, ValidationError) as error:
        fault = error.strerror if isinstance(error, OSError) else "Not a key"
        raise SetupError(f"{path}: {fault}: give the key.json written with the sheets.") from error


def _read_each_once(paths: list[Path], key: Key) -> list[Sheet]:
    sheets = [read_sheet(path, key) for path in paths]
    seen: dict[object, Path] = {}
    for path, sheet in zip(paths, sheets, strict=True):
        # By its answers, a copy is known even when it was saved in another way.
        many = len(sheet.answers) >= _BEYOND_CHANCE
        content = frozenset(sheet.answers.items()) if many else sheet.text
        if content in seen:
            raise SetupError(f"{path} is the same sheet as {seen[content]}: give it only once.")
        seen[content] = path
    return sheets


def _of(model: str, items: dict[str, Item]) -> list[tuple[str, Item]]:
    return [(name, item) for name, item in items.items() if model in item.models]


def _scores(key: Key, answers: _Answers, model: str, aspect: str) -> dict[int, float]:
    return {
        item.conversation: fmean(map(int, answers[name, aspect]))
        for name, item in _of(model, key.ratings)
        if (name, aspect) in answers
    }


def _change(scores: dict[int, float], reference: dict[int, float]) -> Figures | None:
    return _mean(score - reference[n] for n, score in scores.items() if n in reference)


def _preferences(key: Key, answers: _Answers, rival: str) -> Figures:
    asked = _of(rival, key.pairs)
    verdicts = [
        [
            "tie" if c == "tie" else "win" if c == item.side else "loss"
            for c in answers[name, CHOICE]
        ]
        for name, item in asked
        if (name, CHOICE) in answers
    ]
    fractions = {v: _mean(c.count(v) / len(c) for c in verdicts) for v in ("win", "loss", "tie")}
    return fractions | {"identical": len(key.conversations) - len(asked)}


def _mean(values: Iterable[float]) -> Figures | None:
    column = sorted(values)
    return figure(column) | {"conversations": len(column)} if column else None
