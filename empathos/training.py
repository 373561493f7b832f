"""`empathos train PART` and `empathos evaluate PART`."""

import json
import random
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from dialogue_server.settings import Settings
from dialogue_server.training.agent.recipe import Recipe
from empathos.flags import with_flags
from model_kit.errors import SetupError

train = typer.Typer(help="Train a part on the corpora.", no_args_is_help=True)
evaluate = typer.Typer(help="Score a part as it is served, and print JSON.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="For the weights, and what is needed to resume.")]
HeldOut = Annotated[Literal["valid", "test"], typer.Option(help="Tune on valid only.")]
PerSpeaker = Annotated[int, typer.Option(min=1, help="Clips drawn from each speaker.")]


@train.command("agent")
@with_flags("settings", Settings, "data", "device")
@with_flags("recipe", Recipe)
def train_agent(settings: Settings, recipe: Recipe, out: Out = Path("runs/agent")) -> None:
    """Fine-tune the language model. Run it again to resume."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise SetupError('Training the agent needs torch: in a clone, pip install ".[torch]".')
    import torch

    from dialogue_server.agent.devices import resolve_device
    from dialogue_server.training.agent.trainer import Trainer

    trainer = Trainer(recipe, out, torch.device(resolve_device(settings.device)))
    print(f"Serve it with --agent-weights {trainer.run(settings.data)}")


@train.command("voice")
@with_flags("settings", Settings, "data", "cache", "threads")
def train_voice(
    settings: Settings, out: Out = Path("runs/voice"), per_speaker: PerSpeaker = 30
) -> None:
    """Fit the voice estimator. Run it again to resume."""
    from audio_affect.whisper.model import Whisper
    from dialogue_server.training.voice import trainer

    whisper = Whisper(settings.cache, settings.threads)
    path = trainer.train_voice(settings.data, out, whisper, per_speaker)
    print(f"Serve it with --voice-weights {path}")


@train.command("safety")
@with_flags("settings", Settings, "data", "threads")
def train_safety(settings: Settings, out: Out = Path("runs/safety")) -> None:
    """Fit the crisis detector."""
    from dialogue_server.agent.safety import SentenceEncoder
    from dialogue_server.training import safety

    path = safety.train_safety(settings.data, out, SentenceEncoder(settings.threads))
    print(f"Serve it with --safety-weights {path}")


@evaluate.command("agent")
@with_flags("settings", Settings, "data", "cache", "threads", "device", "agent_weights")
def evaluate_agent(
    settings: Settings,
    split: HeldOut = "test",
    limit: Annotated[int | None, typer.Option(min=1, help="Draw this many conversations.")] = None,
    situation: Annotated[bool, typer.Option(help="Let the agent read the situation.")] = False,
) -> None:
    """Perplexity, emotion accuracy and valence and arousal error on EmpatheticDialogues."""
    from dialogue_server.models import load_agent
    from dialogue_server.training.agent import evaluation
    from dialogue_server.training.corpora import empathetic_dialogues

    dialogues = empathetic_dialogues(settings.data, split)
    if limit:
        dialogues = random.Random(0).sample(dialogues, min(limit, len(dialogues)))
    _show({"split": split} | evaluation.evaluate_agent(load_agent(settings), dialogues, situation))


@evaluate.command("voice")
@with_flags("settings", Settings, "data", "cache", "threads", "voice_weights")
def evaluate_voice(settings: Settings, per_speaker: PerSpeaker = 30) -> None:
    """Voice affect for the test speakers of each corpus."""
    from dialogue_server.models import load_listener
    from dialogue_server.training.voice import evaluation

    _show(evaluation.evaluate_voice(settings.data, load_listener(settings), per_speaker))


@evaluate.command("safety")
@with_flags("settings", Settings, "data", "threads", "safety_weights")
def evaluate_safety(settings: Settings) -> None:
    """How often the crisis detector fires on ordinary turns and on test prompts."""
    from dialogue_server.models import load_detector
    from dialogue_server.training import safety

    _show(safety.evaluate_safety(settings.data, load_detector(settings)))


def _show(report: dict[str, object]) -> None:
    print(json.dumps(report, indent=2))
