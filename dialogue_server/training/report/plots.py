"""The report's pictures, from the figures of one protocol."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dialogue_server.affect.circumplex import EMOTIONS, PAPER_TABLE, SERVING_TABLE
from dialogue_server.training.report.statistics import Figures


def plot_confusion(figures: Figures, path: Path) -> None:
    # Round the circumplex, so that near emotions are neighbours.
    order = np.argsort([np.angle(complex(*SERVING_TABLE[name]) * 1j) for name in PAPER_TABLE])
    columns = np.append(order, len(order))  # neutral is only ever an answer
    counts = np.array(figures["confusion"])[np.ix_(order, columns)]
    picture = Figure(figsize=(9.5, 8.5), layout="constrained")
    axes = picture.subplots()
    fractions = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    picture.colorbar(axes.imshow(fractions, cmap="Blues", vmax=1), shrink=0.6, label="Share of row")
    axes.set_xticks(range(len(columns)), [EMOTIONS[i] for i in columns], rotation=90)
    axes.set_yticks(range(len(order)), [EMOTIONS[i] for i in order])
    axes.set(xlabel="Predicted", ylabel="The speaker's label", title="Confusions between emotions")
    picture.savefig(path, dpi=90)


def plot_circumplex(figures: Figures, path: Path) -> None:
    picture = Figure(figsize=(9, 9), layout="constrained")
    axes = picture.subplots()
    names: dict[tuple[float, float], list[str]] = {}
    for name, position in figures["mean_places"].items():
        axes.plot(*zip(PAPER_TABLE[name], position, strict=True), color="0.7", linewidth=1)
        names.setdefault(PAPER_TABLE[name], []).append(name)
    for position, together in names.items():
        axes.annotate(", ".join(together), position, (4, 4), textcoords="offset points", size=8)
    axes.plot(*zip(*names, strict=True), "ko", label="The paper's table")
    predicted = zip(*figures["mean_places"].values(), strict=True)
    axes.plot(*predicted, "rx", label="Mean prediction for that label")
    axes.grid(color="0.92")
    axes.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), xlabel="Valence", ylabel="Arousal", aspect=1)
    axes.set_title("Predicted against reference circumplex")
    axes.legend(loc="lower right")
    picture.savefig(path, dpi=90)


def plot_reliability(figures: Figures, path: Path) -> None:
    picture = Figure(figsize=(5.5, 5.5), layout="constrained")
    axes = picture.subplots()
    axes.plot([0, 1], [0, 1], "--", color="0.6", label="Perfect")
    confidences, accuracies, _ = zip(*figures["reliability"], strict=True)
    axes.plot(confidences, accuracies, "o-", label="Empathos (conversations)")
    for confidence, accuracy, count in figures["reliability"]:
        axes.annotate(count, (confidence, accuracy), (5, -11), textcoords="offset points", size=8)
    axes.set(xlabel="Confidence", ylabel="Accuracy", title="Calibration", aspect=1)
    axes.legend()
    picture.savefig(path, dpi=90)
