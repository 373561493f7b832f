"""Running the chosen parts, and keeping each one's figures as soon as it ends."""

import hashlib
import json
import logging
from collections.abc import Iterable
from pathlib import Path

from dialogue_server.agent.agent import SHIPPED_AGENT, SHIPPED_OPINION
from dialogue_server.settings import Settings
from dialogue_server.training.corpora import Split
from dialogue_server.training.report.document import write_report
from dialogue_server.training.report.parts import Evaluation
from dialogue_server.training.report.statistics import Figures
from model_kit.errors import SetupError

log = logging.getLogger(__name__)


def evaluate_agent(
    settings: Settings, split: Split, limit: int | None, parts: Iterable[str], out: Path
) -> Path:
    evaluation, path = Evaluation(settings, split, limit), out / "report.json"
    files = [settings.agent_weights or SHIPPED_AGENT, settings.opinion_weights or SHIPPED_OPINION]
    report = kept_report(out, files, {"split": split, "limit": limit, "drafts": settings.drafts})
    for part in parts:
        log.info("Part: %s", part)
        report[part] = (
            evaluation.ablation(out) if part == "ablation" else getattr(evaluation, part)()
        )
        path.write_text(json.dumps(report))
    return write_report(report, out)


def kept_report(out: Path, weights: list[Path], settings: Figures) -> Figures:
    """Figures already in `out` stay if they are of the same weights and settings."""
    try:
        digest = hashlib.sha256(b"".join(file.read_bytes() for file in weights)).hexdigest()[:16]
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot use {error.filename}: {error.strerror}.") from error
    report, path = settings | {"weights": digest}, out / "report.json"
    kept: Figures = json.loads(path.read_bytes()) if path.exists() else report
    if any(kept.get(key) != value for key, value in report.items()):
        raise SetupError(f"{out} holds another evaluation's figures: choose another --out.")
    return kept
