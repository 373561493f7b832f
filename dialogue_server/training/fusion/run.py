"""`empathos train fusion` and `empathos evaluate fusion`."""

from pathlib import Path

import numpy as np

from audio_affect.estimator import SHIPPED_VOICE, VoiceEstimator
from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.affect.estimates import Estimate
from dialogue_server.affect.fusion import Fusion
from dialogue_server.agent.agent import Script
from dialogue_server.models import load_agent, load_fusion, load_listener
from dialogue_server.settings import Settings
from dialogue_server.training.corpora import Split
from dialogue_server.training.fusion.fitting import fitted, sides_of
from dialogue_server.training.fusion.pairs import Pair, made_pairs, rated_pairs
from dialogue_server.training.report.statistics import Figures
from dialogue_server.training.voice.library import Library
from dialogue_server.training.voice.recordings import OWN, TEST_FOLDS, VALID_FOLD, Recording
from dialogue_server.training.voice.scoring import AXES, heard_by
from model_kit.errors import SetupError


def train_fusion(settings: Settings, clips: list[Recording], limit: int, out: Path) -> Path:
    path = out / "fusion.json"
    fusion = fitted(pairs_of(settings, clips, "valid", limit), Fusion())
    path.write_text(fusion.model_dump_json(indent=1) + "\n", "utf-8")
    return path


def evaluate_fusion(
    settings: Settings, clips: list[Recording], split: Split, limit: int
) -> Figures:
    return scores(load_fusion(settings), pairs_of(settings, clips, split, limit))


def pairs_of(settings: Settings, clips: list[Recording], split: Split, limit: int) -> list[Pair]:
    agent, pairs = load_agent(settings), []

    def read(text: str) -> Estimate:
        return agent.read(agent.new_context(), Script("Pepper"), text).affect

    folds = TEST_FOLDS if split == "test" else (VALID_FOLD,)
    if acted := [clip for clip in clips if clip.corpus != OWN and clip.fold in folds]:
        estimator = VoiceEstimator.load(settings.voice_weights or SHIPPED_VOICE)
        heard = heard_by(estimator, Library(settings), acted)
        pairs += made_pairs(settings.data, split, limit, read, heard)
    if own := [clip for clip in clips if clip.corpus == OWN]:
        pairs += rated_pairs(own, read, load_listener(settings))
    if not pairs:
        raise SetupError("No words were heard in any of the recordings.")
    return pairs


def scores(fusion: Fusion, pairs: list[Pair]) -> Figures:
    kinds = dict.fromkeys(pair.kind for pair in pairs)
    groups = {"all": pairs} | {kind: [p for p in pairs if p.kind == kind] for kind in kinds}
    return {name: _scores(fusion, group) for name, group in groups.items()}


def _scores(fusion: Fusion, pairs: list[Pair]) -> Figures:
    sides, targets = sides_of(pairs), np.array([pair.point for pair in pairs])
    probs, points, mismatch = fusion.weigh(sides)
    answers = {
        "text": (sides.text_probs, sides.text_point),
        "voice": (sides.voice_probs, sides.voice_point),
        "fused": (probs, points),
    }
    found: Figures = {}
    for name, (probs, points) in answers.items():
        errors = np.sqrt(np.square(points - targets).mean(0)).tolist()
        found[name] = {"pairs": len(pairs)}
        found[name] |= {f"{axis}_RMSE": error for axis, error in zip(AXES, errors, strict=True)}
        heard = zip(pairs, probs.argmax(1), strict=True)
        if hits := [pair.emotion == EMOTIONS[best] for pair, best in heard if pair.emotion]:
            found[name]["emotion_accuracy"] = float(np.mean(hits))
    found["fused"]["mismatch"] = float(mismatch.mean())
    return found
