"""Fitting the end-of-turn judge, and choosing its waits on speakers that it has not heard."""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from dialogue_server.conversation.turn_end import MOST_EXTRA_WAIT_MS, TurnJudge, signs
from dialogue_server.settings import Settings
from dialogue_server.training.turns.evidence import Example

_FOLDS = 5
_TONE_RESTRAINT = 10_000.0
# The shares of finished turns that may be kept waiting so long. Up to about half a second hides
# behind the writing of a CPU's first clause, and few may wait much more than that.
_KEPT_WAITING = (0.015, 0.03, 0.15, 0.3)
_WAITS = (MOST_EXTRA_WAIT_MS, 750, 550, 0)
_PAUSE_MS = (500, 1200)  # the shortest and longest in mid-sentence


def fit_judge(examples: list[Example]) -> tuple[TurnJudge, np.ndarray]:
    """The judge, and each example's chance of being finished by folds that lack its speaker."""
    finished = np.array([example.finished for example in examples])
    speakers = [f"{example.corpus} {example.speaker}" for example in examples]
    folds = list(GroupKFold(_FOLDS).split(finished, groups=speakers))

    # The tone has more numbers than there are examples, so it is first boiled down to one.
    tones = np.array([example.ending.cadence.tone for example in examples], float)
    tones_spread = tones.std(0)
    tone = Ridge(_TONE_RESTRAINT).fit(tones / tones_spread, finished)
    tone_scores = cross_val_predict(tone, tones / tones_spread, finished, cv=folds)

    table = np.column_stack([[signs(*example.ending) for example in examples], tone_scores])
    spread = table.std(0) + 1e-6
    model = LogisticRegression(max_iter=1000).fit(table / spread, finished)
    chances = expit(
        cross_val_predict(model, table / spread, finished, cv=folds, method="decision_function")
    )
    *of_signs, of_tone = model.coef_[0] / spread
    tensors = {
        "signs": np.array(of_signs),
        "tone": of_tone * tone.coef_ / tones_spread,
        "bias": model.intercept_ + of_tone * tone.intercept_,
        "chances": np.quantile(chances[finished], _KEPT_WAITING),
        "waits": np.array(_WAITS),
    }
    return TurnJudge(tensors), chances


def validation(
    judge: TurnJudge, examples: list[Example], chances: np.ndarray
) -> dict[str, dict[str, float]]:
    """By corpus: the share of pauses that would end a turn, and of turns that would wait longer."""
    waits = np.array([judge.wait_for(chance) for chance in chances])
    finished = np.array([example.finished for example in examples])
    cut = 1 - np.interp(Settings().silence_ms + waits, _PAUSE_MS, (0, 1))
    corpora = np.array([example.corpus for example in examples])
    return {
        corpus: {
            "cut_short": round(float(cut[(corpora == corpus) & ~finished].mean()), 3),
            "kept_waiting": round(float((waits[(corpora == corpus) & finished] > 0).mean()), 3),
        }
        for corpus in sorted(set(corpora.tolist()))
    }
