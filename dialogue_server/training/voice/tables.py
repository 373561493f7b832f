"""The voice's and fusion's figures as tables, for a page or a terminal."""

from collections.abc import Iterator
from dataclasses import dataclass

from dialogue_server.training.report.statistics import Figures

_PERCENT = (
    *("accuracy", "coverage", "near_neutral", "mismatch", "calibration_error", "right"),
    *("word_errors", "unhappy", "asked_again", "not_english", "named_german", "given_words"),
)


@dataclass(frozen=True)
class Table:
    title: str
    heads: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        # Two lines of headings keep it narrow.
        halves = [head.rpartition(" ")[::2] for head in self.heads]
        lines = [*map(list, zip(*halves, strict=True)), *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        shown = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([self.title, *filter(None, shown)])


def table_of(title: str, figures: Figures) -> Table:
    """A row for each innermost group of figures, and a column for each single number."""
    groups = dict(_groups(figures, ""))
    keys = dict.fromkeys(k for g in groups.values() for k, v in g.items() if _is_number(v))
    rows = [[name, *(_shown(key, group) for key in keys)] for name, group in groups.items()]
    return Table(title, ["", *(key.replace("_", " ") for key in keys)], rows)


def _groups(figures: Figures, name: str) -> Iterator[tuple[str, Figures]]:
    if any(map(_is_number, figures.values())):
        yield name, figures
    else:
        for key, inner in figures.items():
            yield from _groups(inner, f"{name}, {key}" if name else key)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def _shown(key: str, group: Figures) -> str:
    value = group.get(key, "")
    if not isinstance(value, float):
        return str(value)
    if not key.endswith(_PERCENT):
        return f"{value:.3f}"
    interval = group.get(f"{key}_interval")
    return f"{value:.1%}" + (" ({:.1%} to {:.1%})".format(*interval) if interval else "")
