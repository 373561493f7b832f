"""Does the valence and arousal loss help the classifier? Two short runs that differ only in it."""

import math
from pathlib import Path

import torch

from dialogue_server.affect.circumplex import EMOTIONS
from dialogue_server.agent.devices import resolve_device
from dialogue_server.models import load_agent
from dialogue_server.settings import Settings
from dialogue_server.training.agent.recipe import Recipe
from dialogue_server.training.agent.trainer import Trainer
from dialogue_server.training.corpora import Dialogue
from dialogue_server.training.report.scoring import score
from dialogue_server.training.report.statistics import Figures, compare, figure, hits

_SHORT_RUN = Recipe(
    base_model="HuggingFaceTB/SmolLM2-135M-Instruct",  # a third of the cost
    dialogues=8,
    openings=400,
    written=0,
    batch_tokens=600,
)
_SCORED = 300


def ablate(settings: Settings, dialogues: list[Dialogue], out: Path) -> Figures:
    """Uncalibrated weights leave out the second opinion, so this scores the emotion head alone."""
    device = torch.device(resolve_device(settings.device))
    openings = [dialogue.opening() for dialogue in dialogues[:_SCORED]]
    runs = {}
    for name, weight in (("with", _SHORT_RUN.circumplex_weight), ("without", 0)):
        recipe = _SHORT_RUN.model_copy(update={"circumplex_weight": weight})
        weights = Trainer(recipe, out / f"ablation-{name}", device).run(settings.data)
        agent = load_agent(settings.model_copy(update={"agent_weights": weights}))
        runs[name] = score(agent, openings, replies=False)
    nlls = {
        name: [-math.log(max(o.probs[EMOTIONS.index(o.emotion)], 1e-4)) for o in outcomes]
        for name, outcomes in runs.items()
    }
    changes = [a - b for a, b in zip(nlls["with"], nlls["without"], strict=True)]
    return {
        **{f"accuracy_{name}": figure(hits(outcomes)) for name, outcomes in runs.items()},
        **compare(runs["with"], runs["without"]),
        "log_loss_change": figure(changes),
    }
