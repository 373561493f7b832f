"""Voice affect over the length of recordings, as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from audio_affect.estimator import INTERVAL_80
from audio_affect.listener import Passage
from model_kit.errors import SetupError

_MOST_LABELLED = 16  # passages: the names of more would overlap
_STYLES = {"valence": ("#1f6fb4", "o-"), "arousal": ("#d9730d", "s--")}


def draw_timelines(recordings: list[tuple[str, list[Passage]]], path: Path) -> None:
    picture = Figure(figsize=(11, 3.4 * len(recordings)), layout="constrained")
    for row, (name, passages) in enumerate(recordings, 1):
        axes = picture.add_subplot(len(recordings), 1, row)
        axes.set_title(name, loc="left", parse_math=False)
        axes.set(ylim=(-1.05, 1.2), yticks=[-1, -0.5, 0, 0.5, 1], xlabel="Seconds")
        axes.axhline(0, color="0.8", linewidth=1)
        if passages:
            _draw(axes, passages)
        else:
            axes.text(0.5, 0.3, "No speech", ha="center")
    try:
        picture.savefig(path, dpi=100)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from error


def _draw(axes: Axes, passages: list[Passage]) -> None:
    starts, ends = np.array([(passage.start, passage.end) for passage in passages]).T
    middles = (starts + ends) / 2
    for axis, (colour, line) in _STYLES.items():
        values = np.array([getattr(passage.voice, axis) for passage in passages])
        reach = INTERVAL_80 * np.array([getattr(p.voice, f"{axis}_error") for p in passages])
        axes.bar(middles, 2 * reach, ends - starts, values - reach, color=colour, alpha=0.15)
        axes.plot(middles, values, line, color=colour, markersize=4, label=axis.capitalize())
    if len(passages) <= _MOST_LABELLED:
        for middle, passage in zip(middles, passages, strict=True):
            emotions = passage.voice.emotions
            axes.text(middle, 1.06, max(emotions, key=emotions.__getitem__), ha="center", size=9)
    axes.set_xlim(left=0)
    axes.legend(title="With 80 % intervals", loc="upper left", bbox_to_anchor=(1, 1))
