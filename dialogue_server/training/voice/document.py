"""The voice's figures as a page, with pictures."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dialogue_server.training.report.page import opening, table
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.tables import Table, table_of

_TITLES = {
    "folds": "Speakers that the heads never heard",
    "baseline": "Prosody alone, on the same speakers",
    "transfer": "Each corpus, with no training on it",
    "changes": "The sound changed, on ten clips of each speaker",
    "listening": "Whole turns, through recognition",
    "formats": "Files as people save them, against the clean file",
    "designs": "Other designs, on the validation speakers",
}
_KEY = """<p>Accuracy is unweighted, among the emotions that the corpus has, with a 95 % interval
over speakers. For each axis, <i>r</i> is the correlation with the target, <i>miss</i> the mean
distance from it, <i>error</i> the mean error that the estimator gives, and <i>coverage</i> the
share of targets inside its 80 % interval. The public corpora are acted, and their targets are
derived, not rated.</p>"""


def tables(report: Figures, parts: list[str]) -> list[Table]:
    return [table_of(_TITLES[p], report[p]) for p in _TITLES if p in parts and report.get(p)]


def write_report(report: Figures, out: Path) -> None:
    parts = [opening("Voice evaluation"), "<style>body{max-width:90rem}</style>", _KEY]
    for corpus, figures in report.get("folds", {}).items():
        if "confusion" in figures["clean"]:
            _plot(corpus, figures, out / f"{corpus}.png")
            parts.append(f'<img src="{corpus}.png" alt="Confusions, places and calibration">')
    for found in tables(report, list(_TITLES)):
        parts += [f"<h2>{found.title}</h2>", table(found.heads, found.rows)]
    (out / "report.html").write_text("\n".join(parts), "utf-8")


def _plot(corpus: str, figures: Figures, path: Path) -> None:
    picture = Figure(figsize=(15, 5.2), layout="constrained")
    left, middle, right = picture.subplots(1, 3)
    _confusions(left, figures["clean"])
    _points(middle, figures["clean"])
    right.plot([0, 1], [0, 1], "--", color="0.6", label="perfect")
    for name in ("clean", "noisy room"):
        rows = [row[:2] for row in figures[name].get("reliability", []) if row[2] >= 10]
        right.plot(*np.reshape(rows, (-1, 2)).T, "o-", label=name)
    right.set(xlabel="Confidence", ylabel="Accuracy", title="Calibration", aspect=1)
    right.legend()
    picture.suptitle(corpus)
    picture.savefig(path, dpi=90)


def _confusions(axes: Axes, figures: Figures) -> None:
    counts, names = np.array(figures["confusion"]), figures["emotions"]
    fractions = counts / counts.sum(1, keepdims=True)
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    for (row, column), fraction in np.ndenumerate(fractions):
        colour = "white" if fraction > 0.5 else "black"
        axes.text(column, row, f"{100 * fraction:.0f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Heard", ylabel="Intended", title="Confusions, % of row")


def _points(axes: Axes, figures: Figures) -> None:
    for name, (target, mean, deviation) in figures["points"].items():
        bars = axes.errorbar(
            mean[0],
            mean[1],
            xerr=deviation[0],
            yerr=deviation[1],
            fmt="o",
            linewidth=0.8,
            label=name,
        )
        axes.plot(*target, "x", color=bars.lines[0].get_color())
    axes.legend(loc="lower center", ncols=4, fontsize=8, columnspacing=0.8, handletextpad=0.3)
    axes.grid(color="0.92")
    axes.set(xlim=(-1, 1), ylim=(-1, 1), xlabel="Valence", ylabel="Arousal", aspect=1)
    axes.set_title("Estimates (mean and deviation) and targets (x)")
