"""`empathos evaluate voice`: the ears, scored on speakers that the heads never heard."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from audio_affect.estimator import SHIPPED_VOICE, VoiceEstimator
from dialogue_server.models import load_listener
from dialogue_server.settings import Settings
from dialogue_server.training.report.run import kept_report
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice import formats, listening
from dialogue_server.training.voice.degradation import CLEAN, ROOM, SHORT
from dialogue_server.training.voice.document import write_report
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.recordings import Recording, by_corpus, drawn, for_testing
from dialogue_server.training.voice.scoring import AXES, Heard, figures, heard_by

if TYPE_CHECKING:
    from dialogue_server.training.voice.comparisons import Comparisons

log = logging.getLogger(__name__)

_CHANGES = ("quieter", "louder", "clipped", "telephone", "higher", SHORT)
_CHANGED_PER_SPEAKER = 10
_AGES = {13: "under 13", 18: "13 to 17", 30: "18 to 29", 50: "30 to 49", 121: "50 and over"}


def evaluate_voice(
    settings: Settings,
    clips: list[Recording],
    parts: list[str],
    out: Path,
    comparisons: Callable[[Library], "Comparisons"],
) -> Figures:
    """`comparisons` is called only for the parts that train heads, which need torch."""
    weights = settings.voice_weights or SHIPPED_VOICE
    estimator, tested = VoiceEstimator.load(weights), for_testing(clips)
    counts = {corpus: len(own) for corpus, own in by_corpus(tested).items()}
    report, library = kept_report(out, [weights], {"clips": counts}), Library(settings)

    def each(score: Callable[[VoiceEstimator, Library, list[Recording]], Figures]) -> Figures:
        return {corpus: score(estimator, library, own) for corpus, own in by_corpus(tested).items()}

    work: dict[str, Callable[[], Figures]] = {
        "folds": lambda: each(_folds),
        "changes": lambda: each(_changes),
        "listening": lambda: listening.score(load_listener(settings), settings.data, tested),
        "formats": lambda: formats.score(load_listener(settings), tested),
        "baseline": lambda: comparisons(library).baseline(clips),
        "transfer": lambda: comparisons(library).transfer(clips),
        "designs": lambda: comparisons(library).designs(clips),
    }
    for part in parts:
        log.info("Scoring: %s", part)
        report[part] = work[part]()
        (out / "report.json").write_text(json.dumps(report, indent=1), "utf-8")
        write_report(report, out)
    return report


def _folds(estimator: VoiceEstimator, library: Library, clips: list[Recording]) -> Figures:
    library.prepare(clips, [CLEAN, ROOM])
    heard = heard_by(estimator, library, clips)
    found = {
        "clean": figures(heard) | {"points": _mean_points(heard)},
        "usual voice known": figures(heard_by(estimator, library, clips, acquainted=True)),
        "noisy room": figures(heard_by(estimator, library, clips, ROOM)),
    }
    groups = defaultdict(list)
    for one in heard:
        if one.clip.sex:
            groups[0, one.clip.sex].append(one)
        if one.clip.age is not None:
            bound = next(bound for bound in _AGES if one.clip.age < bound)
            groups[bound, f"aged {_AGES[bound]}"].append(one)
    return found | {name: figures(groups[order, name]) for order, name in sorted(groups)}


def _mean_points(heard: list[Heard]) -> dict[str, list[list[float]]]:
    """For each emotion: its mean target, and the estimates' mean and standard deviation."""
    found = {}
    for emotion in sorted({one.clip.emotion for one in heard if one.clip.emotion}):
        own = [one for one in heard if one.clip.emotion == emotion]
        points, targets = np.array([h.point for h in own]), np.array([h.clip.point for h in own])
        found[emotion] = np.round([targets.mean(0), points.mean(0), points.std(0)], 3).tolist()
    return found


def _changes(estimator: VoiceEstimator, library: Library, clips: list[Recording]) -> Figures:
    clips = drawn(clips, _CHANGED_PER_SPEAKER)
    library.prepare(clips, list(_CHANGES))
    before = {one.clip: one for one in heard_by(estimator, library, clips)}
    found = {"clean": figures(list(before.values()))}
    for change in _CHANGES:
        after = [one for one in heard_by(estimator, library, clips, change) if one.clip in before]
        found[change] = figures(after)
        if after:
            moves = np.mean([np.abs(one.point - before[one.clip].point) for one in after], 0)
            found[change] |= {f"{axis}_moved": moves[i] for i, axis in enumerate(AXES)}
    return found
