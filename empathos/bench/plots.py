"""The results as pictures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from empathos.bench.figures import Figures
from empathos.bench.tables import NAMES

_WAIT = "From the last sound to the first clause (ms)"
_COLOURS = {"empathos": "#1f77b4", "plain": "#8c8c8c", "pipecat": "#e08a1e"}


def _column(rows: list[Figures], key: str) -> np.ndarray:
    """A missing figure leaves a gap."""
    return np.array([row[key] for row in rows], float)


def race_plot(results: Figures) -> Figure:
    systems: dict[str, Figures] = results["systems"]
    picture = Figure(figsize=(9, 1.6 + 0.8 * len(systems)), layout="constrained")
    axes, labels = picture.subplots(), []
    for position, (name, run) in enumerate(systems.items()):
        cut_ins = run["finished_cut_ins"] + run["paused_cut_ins"]
        median = "no timed turn" if run["median_ms"] is None else f"{run['median_ms']:,.0f} ms"
        labels.append(f"{NAMES[name]}: {median}\ncut in on {cut_ins} of {len(run['turns'])}")
        if run["median_ms"] is None:
            continue
        waits = _column([turn for turn in run["turns"] if not turn["paused"]], "wait_ms")
        heights = position + np.linspace(-0.2, 0.2, len(waits))
        axes.barh(position, run["median_ms"], 0.6, color=_COLOURS[name], alpha=0.45)
        axes.plot(waits, heights, "o", color=_COLOURS[name], markersize=4)
        axes.vlines(run["p95_ms"], position - 0.3, position + 0.3, "k")
    if floor := results.get("floor"):
        axes.axvline(floor["ms"], color="k", linestyle=":", label=f"Floor: {floor['ms']:.0f} ms")
        axes.legend(loc="upper right")
    axes.set_yticks(range(len(systems)), labels)
    axes.set(xlabel=_WAIT, xlim=(0, None), ylim=(len(systems) - 0.5, -0.5))
    axes.set_title("Each finished turn (dots), the median (bar) and the 95th percentile (line)")
    return picture


def robots_plot(results: Figures) -> Figure:
    points = results["points"]
    picture = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes, robots = picture.subplots(), _column(points, "robots")
    axes.plot(robots, _column(points, "median_ms"), "o-", label="Median")
    axes.plot(robots, _column(points, "p95_ms"), "s--", label="95th percentile")
    axes.set_xscale("log", base=2)
    labels = [
        "\n".join([str(p["robots"]), *(f"{p[k]} {k}" for k in ("refused", "unanswered") if p[k])])
        for p in points
    ]
    axes.set_xticks(robots, labels)
    axes.minorticks_off()
    _finish(axes, "Robots that ask for a conversation", _WAIT)
    return picture


def growth_plot(results: Figures) -> Figure:
    picture = Figure(figsize=(10, 7), layout="constrained")
    (turn_time, length_time), (turn_memory, length_memory) = picture.subplots(2, 2)
    turns, utterances = results["turns"], results["utterances"]
    numbers, seconds = _column(turns, "turn"), _column(utterances, "seconds")
    turn_time.plot(numbers, _column(turns, "first_clause_ms"), ".", label="First clause")
    turn_time.plot(numbers, _column(turns, "whole_ms"), ".", label="Whole turn")
    turn_memory.plot(numbers, _column(turns, "memory_mb"), label="After the turn")
    length_time.plot(seconds, _column(utterances, "wait_ms"), "o-", label="Wait on the stream")
    length_time.plot(seconds, _column(utterances, "upload_ms"), "s-", label="Whole upload")
    length_memory.plot(seconds, _column(utterances, "peak_memory_mb"), "o-", label="Peak")
    _finish(turn_time, "Typed turn", "Time (ms)")
    _finish(turn_memory, "Typed turn", "Server memory (MB)")
    _finish(length_time, "Length of the utterance (s)", "Time (ms)")
    _finish(length_memory, "Length of the utterance (s)", "Server memory (MB)")
    return picture


def _finish(axes: Any, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up, ylim=(0, 1.1 * axes.get_ylim()[1]))
    axes.grid(color="0.92")
    axes.legend()
