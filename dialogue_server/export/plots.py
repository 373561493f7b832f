"""The reports' pictures, as addresses that hold them. Each series has its own shape and dash."""

import base64
import io
import math
from collections import Counter
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dialogue_server.export.figures import MEASURES, PLOTTED_TURNS, Arm
from dialogue_server.store.archive import KeptTurn

_COLOURS = ("#0b6bcb", "#c2570a", "#17795e", "#8a4fc7", "#a3224f", "#55606e", "#8a7400")
_COMMONEST = 10


def by_condition(arms: dict[str, Arm]) -> str:
    picture = Figure((10, 2.2 + 0.9 * len(arms)), layout="constrained")
    grid = picture.subplots(2, 2, sharey=True)
    for axes, (measure, title) in zip(grid.flat, MEASURES.items(), strict=True):
        for row, (arm, style) in enumerate(zip(arms.values(), _styles(), strict=False)):
            values, look = arm.values(measure), {"color": style["color"], "marker": style["marker"]}
            axes.plot(values, [row + 0.22] * len(values), ls="", alpha=0.4, markersize=5, **look)
            if interval := arm.interval(measure):
                axes.errorbar(interval.mean, row - 0.08, xerr=interval.margin, capsize=4, **look)
        axes.set_yticks(range(len(arms)), list(arms))
        axes.set_ylim(len(arms) - 0.4, -0.6)
        _tidy(axes, title)
    return _address(picture)


def over_turns(arms: dict[str, Arm]) -> str:
    picture = Figure((10, 3.4), layout="constrained")
    axes = picture.subplots()
    for (name, arm), style in zip(arms.items(), _styles(), strict=False):
        means = [each.mean for n in range(PLOTTED_TURNS) if (each := arm.interval(n + 1))]
        axes.plot(range(1, len(means) + 1), means, label=name, **style)
    _along_turns(axes, "Valence of the words")
    picture.legend(loc="outside right upper", frameon=False)
    return _address(picture)


def emotions(arms: dict[str, Arm]) -> str:
    everything = sum((arm.emotions for arm in arms.values()), Counter[str]())
    names = [name for name, _ in everything.most_common(_COMMONEST)]
    columns = min(len(arms), 4)
    rows = math.ceil(len(arms) / columns)
    picture = Figure((10, rows * (0.9 + 0.25 * len(names))), layout="constrained")
    grid = picture.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    for axes, (name, arm), style in zip(grid.flat, arms.items(), _styles(), strict=False):
        fractions = [100 * arm.emotions[each] / max(arm.emotions.total(), 1) for each in names]
        axes.barh(names, fractions, color=style["color"], height=0.6)
        axes.set(xlabel="% of turns", ylim=(len(names) - 0.4, -0.6))
        _tidy(axes, name)
    for spare in grid.flat[len(arms) :]:
        spare.remove()
    return _address(picture)


def course(turns: list[KeptTurn]) -> str:
    picture = Figure((10, 3.2), layout="constrained")
    for axes, axis in zip(picture.subplots(1, 2), ("valence", "arousal"), strict=True):
        for side, style in zip(("fused", "text", "voice"), _styles(), strict=False):
            estimates = {t.index: each for t in turns if (each := getattr(t.affect, side))}
            values = [getattr(estimate, axis) for estimate in estimates.values()]
            label = side if values and axis == "valence" else None
            axes.plot(list(estimates), values, label=label, **style)
        _along_turns(axes, axis.capitalize())
    picture.legend(loc="outside right upper", frameon=False)
    return _address(picture)


def _styles() -> Any:
    looks = zip(cycle(_COLOURS), cycle("os^Dv"), cycle(("-", "--", ":", "-.")))
    return ({"color": colour, "marker": mark, "linestyle": dash} for colour, mark, dash in looks)


def _along_turns(axes: Axes, title: str) -> None:
    axes.axhline(0, color="0.7", linewidth=0.8, zorder=0)
    axes.set(xlabel="Turn", ylim=(-1.05, 1.05))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _tidy(axes, title)


def _tidy(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color="0.92")
    axes.set_axisbelow(True)


def _address(picture: Figure) -> str:
    picture.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
