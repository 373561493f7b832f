"""`empathos train causes`: the association graph, the extractor and its reranker, the reasoners."""

import logging
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import numpy as np

from dialogue_server.agent.agent import SHIPPED_OPINION
from dialogue_server.causality.equations import VARIANTS
from dialogue_server.causality.extractor import SHIPPED_EXTRACTOR, Extractor
from dialogue_server.causality.finder import Finder
from dialogue_server.causality.knowledge import SHIPPED_ASSOCIATIONS, Knowledge
from dialogue_server.causality.reasoner import SHIPPED_REASONER, ReasonerWeights
from dialogue_server.models import load_agent, load_finder, states_read
from dialogue_server.settings import Settings
from dialogue_server.training.causes.associations import held_out, learn_associations
from dialogue_server.training.causes.cases import reccon
from dialogue_server.training.causes.extraction import best_threshold, entailments
from dialogue_server.training.causes.extractor_trainer import ExtractorRecipe, fit_extractor
from dialogue_server.training.causes.generation import variant_file
from dialogue_server.training.causes.lessons import common_tokens, gather, lesson_dialogues
from dialogue_server.training.causes.reasoner_trainer import fit_reasoner
from dialogue_server.training.causes.recipe import CauseRecipe
from dialogue_server.training.causes.reranker_trainer import (
    RerankerRecipe,
    fit_reranker,
    gather_examples,
)
from dialogue_server.training.causes.topics import fit_topics
from dialogue_server.training.corpora import empathetic_dialogues
from model_kit.adapters import AdapterWeights
from model_kit.errors import SetupError

log = logging.getLogger(__name__)


def train_causes(settings: Settings, recipe: CauseRecipe, out: Path, device: str) -> None:
    out.mkdir(parents=True, exist_ok=True)
    corpus = empathetic_dialogues(settings.data, "train")
    log.info("Learning the association graph")
    learn_associations([*filterfalse(held_out, corpus)], out / SHIPPED_ASSOCIATIONS.name)
    train_extractor(settings, recipe, out, device)
    train_reasoners(settings.model_copy(update={"cause_weights": out, "threads": 1}), recipe, out)


def train_extractor(settings: Settings, recipe: CauseRecipe, out: Path, device: str) -> None:
    start = AdapterWeights.load(settings.opinion_weights or SHIPPED_OPINION, "opinion")
    path = out / SHIPPED_EXTRACTOR.name
    fit_extractor(ExtractorRecipe(recipe.steps), start, settings.data, out, device).save(
        path, "causes"
    )
    add_reranker(settings, RerankerRecipe(), path)


def add_reranker(settings: Settings, recipe: RerankerRecipe, path: Path) -> None:
    """To an extractor's file, with the threshold for both. Its encoder and identity stay."""
    weights = AdapterWeights.load(path, "causes")  # rounded, as it is served
    log.info("Reading the reranker's cases")
    extractor = Extractor(weights, settings.cache, settings.threads)
    fitted = fit_reranker(recipe, gather_examples(recipe, extractor, settings.data))
    weights = replace(weights, tensors=weights.tensors | fitted)
    extractor = Extractor(weights, settings.cache, settings.threads)
    threshold = best_threshold(entailments(extractor, reccon(settings.data, "valid")))
    weights.tensors["threshold"] = np.array([threshold])
    weights.save(path, "causes")


def train_reasoners(settings: Settings, recipe: CauseRecipe, out: Path) -> None:
    agent, finder = load_agent(settings), load_finder(settings)
    without_conceptnet = Finder(finder.extractor, Knowledge(out / SHIPPED_ASSOCIATIONS.name))
    corpus = empathetic_dialogues(settings.data, "train")
    common = common_tokens(corpus, agent.format)
    dialogues = lesson_dialogues(settings.data, recipe.dialogues)
    if not (lessons := gather(agent, [finder, without_conceptnet], dialogues, common)):
        raise SetupError(
            "The extractor found no cause to learn from: raise --steps or --dialogues."
        )
    texts, reads = agent.format.token_texts(), states_read(agent, finder)
    vectors = finder.vectors.of([texts[token] for token in common])
    topics = fit_topics([*filterfalse(held_out, corpus)], agent.format, finder.vectors, common)
    for variant in VARIANTS:
        tensors = fit_reasoner(
            lessons, vectors, topics, variant, recipe.epochs, out, f"{recipe} {reads}"
        )
        weights = ReasonerWeights(tensors | {"common_tokens": common}, variant, reads)
        weights.save(variant_file(out / SHIPPED_REASONER.name, variant))
