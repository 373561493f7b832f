"""`empathos train causes`, `evaluate causes` and `evaluate ratings`."""

import json
from collections.abc import Iterator
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any

import typer

from dialogue_server.settings import Settings
from dialogue_server.training.causes.recipe import CauseRecipe
from empathos.cli.flags import with_flags
from empathos.cli.training import HeldOut, Out, torch_device

_MODELS = ("data", "cache", "device", "agent_weights", "opinion_weights", "conceptnet")


class Part(StrEnum):
    EXTRACTOR = auto()
    SUBJECTS = auto()
    HOPS = auto()
    PERPLEXITY = auto()
    BLEU = auto()
    REPLIES = auto()


@with_flags("settings", Settings, *_MODELS)
@with_flags("recipe", CauseRecipe)
def train_causes(settings: Settings, recipe: CauseRecipe, out: Out = Path("runs/causes")) -> None:
    """Fit the extractor, its reranker, the graph and the reasoner. Run it again to resume."""
    device = torch_device(settings)
    from dialogue_server.training.causes import run

    run.train_causes(settings, recipe, out, device)
    print(f"Serve it with --cause-weights {out}")


@with_flags("settings", Settings, *_MODELS, "cause_weights", "screen_weights")
def evaluate_causes(
    settings: Settings,
    split: HeldOut = "test",
    limit: Annotated[int | None, typer.Option(min=2, help="Draw this many conversations.")] = None,
    beams: Annotated[int, typer.Option(min=1, max=10, help="For BLEU; the paper has 5.")] = 1,
    ablations: Annotated[bool, typer.Option(help="Give their BLEU too, which is slow.")] = True,
    part: Annotated[
        list[Part] | None, typer.Option(help="Repeat for several.", show_default="all")
    ] = None,
    out: Annotated[Path, typer.Option(help="For the JSON and the sheets.")] = Path(
        "runs/cause-report"
    ),
) -> None:
    """Score the extractor, then the replies against their ablations, and write rating sheets."""
    from dialogue_server.training.causes import evaluation

    parts = [str(name) for name in part or Part]
    report = evaluation.evaluate_causes(settings, split, limit, beams, parts, out, ablations)
    print(*_lines({name: report[name] for name in parts}), sep="\n")
    print(f"Wrote {out / 'report.json'}" + f" and {out / 'sheets'}" * ("replies" in parts))


def evaluate_ratings(
    sheets: Annotated[list[Path], typer.Argument(help="CSV files that raters filled in.")],
    key: Annotated[Path, typer.Option(help="Written beside the sheets.")] = Path(
        "runs/cause-report/sheets/key.json"
    ),
) -> None:
    """Score the rating sheets that `evaluate causes` wrote."""
    from dialogue_server.training.causes.ratings import score_sheets

    print(json.dumps(score_sheets(key, sheets), indent=2))


def _lines(figures: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, item in figures.items():
        if isinstance(item, int):
            yield f"{indent + name:<30}{item}"
        elif isinstance(item, dict) and "value" in item:
            lead = item.get("full_minus_this")
            yield f"{indent + name:<30}{_text(item)}" + (
                f"  full: {_text(lead, '+')}" if lead else ""
            )
        elif isinstance(item, dict):
            yield indent + name
            yield from _lines(item, f"{indent}  ")


def _text(figure: dict[str, Any], sign: str = "") -> str:
    return "{:{s}.3f} ({:{s}.3f} to {:{s}.3f})".format(figure["value"], *figure["interval"], s=sign)
