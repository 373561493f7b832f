"""`empathos train PART` and `empathos evaluate PART`."""

import json
import shlex
from enum import StrEnum, auto
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from dialogue_server.settings import Settings
from dialogue_server.training.agent.recipe import Recipe
from empathos.cli.flags import with_flags
from model_kit.errors import SetupError

train = typer.Typer(help="Train a part on the corpora.", no_args_is_help=True)
evaluate = typer.Typer(help="Score a part as it is served.", no_args_is_help=True)

_OUT = "For the weights, and what is needed to resume."
Out = Annotated[Path, typer.Option(help=_OUT)]
HeldOut = Annotated[Literal["valid", "test"], typer.Option(help="Tune on valid only.")]


class Part(StrEnum):
    SITUATION = auto()
    DIALOGUE = auto()
    BASELINE = auto()
    RECOGNISER = auto()
    INT8 = auto()
    NEUTRAL = auto()
    MOOD = auto()
    REPLIES = auto()
    RANKING = auto()
    ABLATION = auto()


def torch_device(settings: Settings) -> str:
    from dialogue_server.agent.devices import resolve_device

    _need_torch_extra()
    return resolve_device(settings.device)


def _need_torch_extra() -> None:
    if not all(map(find_spec, ("matplotlib", "torch", "transformers"))):
        raise SetupError('This needs more packages: in a clone, pip install ".[torch]".')


@train.command("agent")
@with_flags(
    "settings",
    Settings,
    "data",
    "device",
    "cache",
    "opinion_weights",
    "home",
    "database",
    "passphrase_file",
)
@with_flags("recipe", Recipe)
def train_agent(
    settings: Settings,
    recipe: Recipe,
    out: Annotated[
        Path | None, typer.Option(help=_OUT, show_default="runs/agent, or runs/study-NAME")
    ] = None,
    calibration: Annotated[
        int, typer.Option(min=0, help="Validation conversations to calibrate on; 0 skips that.")
    ] = 400,
    from_study: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Nudge the served agent by a study's reviewed turns."),
    ] = None,
    validation: Annotated[
        int, typer.Option(min=2, help="Public conversations to compare on, with --from-study.")
    ] = 1000,
) -> None:
    """Fine-tune the language model, then calibrate it. Run it again to resume."""
    device = torch_device(settings)
    if from_study is not None:
        out = out or Path("runs", f"study-{from_study}")
        return _train_from_study(settings, from_study, recipe, out, device, validation)
    import torch

    from dialogue_server.models import load_agent
    from dialogue_server.training.agent.calibration import calibration_dialogues, fit_mix, gather
    from dialogue_server.training.agent.trainer import Trainer

    # Read first: a missing file should not wait for hours of training.
    dialogues = calibration_dialogues(settings.data, calibration) if calibration else []
    path = Trainer(recipe, out or Path("runs/agent"), torch.device(device)).run(settings.data)
    if dialogues:
        agent = load_agent(settings.model_copy(update={"agent_weights": path, "threads": 1}))
        fit_mix(agent.weights, gather(agent, dialogues)).save(path)
    print(f"Serve it with --agent-weights {path}")


def _train_from_study(
    settings: Settings, study: str, recipe: Recipe, out: Path, device: str, validation: int
) -> None:
    from dialogue_server.training.study.run import retrain

    chosen = recipe.model_dump(exclude_unset=True)
    verdict = retrain(settings, study, chosen, out, device, validation)
    print(verdict.table())
    if objections := verdict.objections():
        print(f"Do not switch: {'; '.join(objections)}.")
    else:
        print(f"Switch, with: empathos switch {shlex.quote(str(out))}")


@train.command("opinion")
@with_flags("settings", Settings, "data", "device")
def train_opinion(settings: Settings, out: Out = Path("runs/opinion")) -> None:
    """Fine-tune the agent's second opinion on emotions. Run it again to resume."""
    device = torch_device(settings)
    from dialogue_server.training import opinion

    path = opinion.train_opinion(settings.data, out, device)
    print(f"Train and serve the agent with --opinion-weights {path}")


@train.command("safety")
@with_flags("settings", Settings, "data", "device", "cache", "threads")
def train_safety(settings: Settings, out: Out = Path("runs/safety")) -> None:
    """Fine-tune the crisis detector. Run it again to resume."""
    device = torch_device(settings)
    from dialogue_server.training.safety.trainer import train_detector

    path = train_detector(settings.data, out, device, settings.cache, settings.threads)
    print(f"Serve it with --safety-weights {path}")


@train.command("screen")
@with_flags("settings", Settings, "data", "device")
def train_screen(settings: Settings, out: Out = Path("runs/screen")) -> None:
    """Fine-tune the screen on the robot's clauses. Run it again to resume."""
    device = torch_device(settings)
    from dialogue_server.training.safety import trainer

    print(f"Serve it with --screen-weights {trainer.train_screen(settings.data, out, device)}")


@evaluate.command("agent")
@with_flags(
    "settings",
    Settings,
    "data",
    "cache",
    "device",
    "agent_weights",
    "opinion_weights",
    "screen_weights",
    "cause_weights",
    "conceptnet",
    "drafts",
)
def evaluate_agent(
    settings: Settings,
    split: HeldOut = "test",
    limit: Annotated[int | None, typer.Option(min=2, help="Draw this many conversations.")] = None,
    part: Annotated[
        list[Part] | None, typer.Option(help="Repeat for several.", show_default="all")
    ] = None,
    out: Annotated[Path, typer.Option(help="For the JSON and the report.")] = Path("runs/report"),
) -> None:
    """Score the agent on EmpatheticDialogues, and write report.json and report.html."""
    _need_torch_extra()
    from dialogue_server.training.report import run

    page = run.evaluate_agent(settings, split, limit, [str(p) for p in part or Part], out)
    print(f"Wrote {page} and {page.with_suffix('.json')}")


@evaluate.command("safety")
@with_flags("settings", Settings, "data", "cache", "threads", "safety_weights", "screen_weights")
def evaluate_safety(settings: Settings, split: HeldOut = "test") -> None:
    """What the detector and the clause screen catch, and their false alarms."""
    from dialogue_server.models import load_detector, load_screen
    from dialogue_server.training.safety import evaluation

    guards = load_detector(settings), load_screen(settings)
    _show(evaluation.evaluate_safety(settings.data, split, *guards, settings))


def _show(report: dict[str, object]) -> None:
    print(json.dumps(report, indent=2))
