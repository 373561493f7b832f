"""Retraining on a study, and comparing the result with the present agent. It can be resumed."""

import hashlib
import logging
import re
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from dialogue_server.agent.agent import SHIPPED_AGENT, SHIPPED_OPINION
from dialogue_server.models import load_agent
from dialogue_server.settings import Settings
from dialogue_server.store.files import PRIVATE_FOLDER, make_private
from dialogue_server.store.store import Store
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.trainer import Trainer
from dialogue_server.training.corpora import Dialogue
from dialogue_server.training.study.curriculum import plan_study_steps
from dialogue_server.training.study.lessons import Lesson, held_out_of, lessons_by_participant
from dialogue_server.training.study.scoring import (
    HeldOutScores,
    public_hits,
    score_lessons,
    validation_sample,
)
from dialogue_server.training.study.verdict import Verdict
from dialogue_server.versions import (
    CONVERTED,
    digest,
    learners_of,
    note_learners,
    with_switched_agent,
)
from model_kit.adapters import AdapterWeights

log = logging.getLogger(__name__)

# Gentler than a first training, and weighted towards the labels, which the second opinion resists.
_NUDGE = {
    "epochs": 3,
    "dialogues": 600,
    "written": 0.1,
    "batch_tokens": 320,
    "retained": 0.25,
    "adapter_rate": 4e-4,
    "emotion_rate": 5e-5,
    "circumplex_rate": 5e-5,
    "next_sentence_rate": 5e-5,
    "emotion_weight": 1.0,
    "seed": 2,
}
# The reasoner reads the agent's states. While they are this alike, it need not be fitted again.
_SIMILAR_STATES = 0.9


def retrain(
    settings: Settings, study: str, chosen: dict[str, Any], out: Path, device: str, validation: int
) -> Verdict:
    """Writes agent.safetensors and verdict.json. `chosen` overrides parts of the recipe."""
    with closing(Store.open(settings)) as store:
        found = lessons_by_participant(store, study)
    held_out = held_out_of(list(found))
    learned_from = [name for name in found if name not in held_out]
    lessons, tests = ([x for n in names for x in found[n]] for names in (learned_from, held_out))
    public = validation_sample(settings.data, validation)
    start = chosen.get("start_from") or with_switched_agent(settings).agent_weights or SHIPPED_AGENT
    present = AdapterWeights.load(start)
    recipe = Recipe.model_validate(_NUDGE | _shape_of(present) | chosen | {"start_from": start})

    # Named by its inputs, so that a new review or a withdrawal never resumes an old run.
    inputs = hashlib.sha256(repr((lessons, recipe, digest(start))).encode()).hexdigest()[:12]
    path = out / "work" / inputs / "retrained.safetensors"
    out.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    make_private(out / "work")
    for earlier in (out / "work").glob("*/"):  # it may have learned from someone who has withdrawn
        if earlier != path.parent and re.fullmatch("[0-9a-f]{12}", earlier.name):
            shutil.rmtree(earlier)
    learners = [*learned_from, *learners_of(start)]
    note_learners(path, learners)
    if not path.exists():
        _train(recipe, lessons, settings.data, present, path, device)
    scores = [_score(settings, each, tests, public, out / "work") for each in (start, path)]
    for weights in (path, out / "agent.safetensors"):
        shutil.rmtree(weights.with_suffix(CONVERTED), ignore_errors=True)
    sizes = {
        "study": study,
        "learned_from": learned_from,
        "held_out": held_out,
        "lessons": len(lessons),
    }
    verdict = Verdict.of((scores[0][0], scores[1][0]), (scores[0][1], scores[1][1]), **sizes)

    retrained = AdapterWeights.load(path)
    if verdict.state_similarity >= _SIMILAR_STATES:
        retrained = replace(retrained, kin=present.kin or present.identity())
    else:
        log.warning("This agent's states have moved far: run `empathos train causes` for it.")
    note_learners(out / "agent.safetensors", learners)
    retrained.save(out / "agent.safetensors")
    (out / "verdict.json").write_text(verdict.model_dump_json(indent=2))
    make_private(out / "agent.safetensors", out / "verdict.json")
    return verdict


def _shape_of(weights: AdapterWeights) -> dict[str, Any]:
    adapters = {name: t for name, t in weights.tensors.items() if name.endswith(".down")}
    return {
        "base_model": weights.base_model,
        "rank": len(next(iter(adapters.values()))),
        "frozen_layers": min(int(re.findall(r"\.(\d+)\.", name)[0]) for name in adapters),
    }


def _train(
    recipe: Recipe,
    lessons: list[Lesson],
    data: Path,
    start: AdapterWeights,
    path: Path,
    device: str,
) -> None:
    trainer = Trainer(recipe, path.parent, torch.device(device))
    steps = list(plan_study_steps(lessons, data, recipe, trainer.prompt))
    trained = AdapterWeights.load(trainer.follow(steps))
    # The calibration is kept, since fitting it again would use the validation split.
    calibrated = AdapterWeights(start.base_model, start.tensors | trained.tensors)
    calibrated.save(path.with_suffix(".partial"))
    path.with_suffix(".partial").replace(path)


def _score(
    settings: Settings, weights: Path, tests: list[Lesson], public: list[Dialogue], work: Path
) -> tuple[HeldOutScores, list[bool]]:
    agent = load_agent(settings.model_copy(update={"agent_weights": weights, "threads": 1}))
    opinion = settings.opinion_weights or SHIPPED_OPINION
    saved = work / f"public-{digest(weights)}-{digest(opinion)}-{agent.device}.json"
    hits = public_hits(agent, public, saved)
    return score_lessons(agent, tests), hits
