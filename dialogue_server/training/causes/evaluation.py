"""`empathos evaluate causes`: the parts asked for, each kept as soon as it ends."""

import json
import logging
import random
from dataclasses import replace
from functools import cache
from pathlib import Path

from dialogue_server.causality.equations import VARIANTS
from dialogue_server.causality.extractor import SHIPPED_EXTRACTOR
from dialogue_server.causality.reasoner import SHIPPED_REASONER
from dialogue_server.models import cause_file, load_agent, load_finder
from dialogue_server.settings import Settings
from dialogue_server.training.causes import extraction, subjects
from dialogue_server.training.causes.generation import Comparison
from dialogue_server.training.causes.sheets import write_sheets
from dialogue_server.training.corpora import Split, empathetic_dialogues
from dialogue_server.training.report.run import kept_report
from dialogue_server.training.report.statistics import Figures

log = logging.getLogger(__name__)


def evaluate_causes(
    settings: Settings,
    split: Split,
    limit: int | None,
    beams: int,
    parts: list[str],
    out: Path,
    ablations: bool = True,
) -> Figures:
    """Parts may differ in `limit` and `beams`, so each states its own."""
    files = [cause_file(settings, shipped) for shipped in (SHIPPED_EXTRACTOR, SHIPPED_REASONER)]
    report = kept_report(out, files, {"split": split, "conceptnet": settings.conceptnet.exists()})
    corpus = empathetic_dialogues(settings.data, split)
    dialogues = random.Random(0).sample(corpus, len(corpus))[:limit]
    bare = [replace(dialogue, situation=None) for dialogue in dialogues]
    comparison = cache(lambda: Comparison(settings))
    runs = {
        "extractor": lambda: _score_extractor(settings, split),
        "subjects": lambda: subjects.score_subjects(
            subjects.as_served(load_agent(settings), load_finder(settings)), settings.data, split
        ),
        "hops": lambda: comparison().hops(bare),
        "perplexity": lambda: comparison().perplexity(dialogues),
        "bleu": lambda: comparison().bleu(dialogues, beams, ablations),
        "replies": lambda: comparison().replies(bare),
    }
    for part in parts:
        log.info("Part: %s", part)
        report[part] = runs[part]()
        (out / "report.json").write_text(json.dumps(report))
        if part == "replies":
            rows = report[part]["examples"]
            replies = {model: [row[model] for row in rows] for model in VARIANTS}
            write_sheets([row["conversation"] for row in rows], replies, out / "sheets")
    return report


def _score_extractor(settings: Settings, split: Split) -> Figures:
    extractor = load_finder(settings).extractor
    return {
        "reccon": extraction.score_reccon(extractor, settings.data, split),
        "reman": extraction.score_reman(extractor, settings.data, split),
        "cause_on_top": extraction.score_order(extractor, split),
        "cuts_without_punctuation": extraction.score_splitting(extractor, settings.data, split),
    }
