"""Turns as lines for a terminal."""

from rich.console import Console
from rich.text import Text

from dialogue_server.affect.estimates import Affect, Estimate
from dialogue_server.causality.explanation import Cause
from dialogue_server.conversation.behaviour import Behaviour

_console = Console(highlight=False, soft_wrap=True)


def show(label: str, text: str, style: str = "") -> None:
    # A Text, so that brackets in what was said are never read as markup.
    _console.print(Text.assemble((f"{label:<11}", "dim"), (text, style)))


def show_affect(affect: Affect) -> None:
    for label, estimate in (
        ("text", affect.text),
        ("voice", affect.voice),
        ("fused", affect.fused),
    ):
        if estimate and (affect.voice or label == "text"):
            mismatch = (
                "  (the voice belies the words)" if affect.mismatch and label == "fused" else ""
            )
            show(f"  {label}", _describe(estimate) + mismatch)


def show_causes(causes: list[Cause]) -> None:
    for number, cause in enumerate(causes):
        quoted = f'"{" ".join(cause.text.split())}" (turn {cause.turn}, {cause.score:.0%})'
        show("" if number else "  cause", f"{quoted}  {' → '.join(cause.path)}".rstrip())


def show_behaviour(behaviour: Behaviour, animations: list[str] | None = None) -> None:
    played = "".join(f" ({path.rpartition('/')[2]})" for path in animations or [])
    show(
        "  does",
        f"{behaviour.expression}: {behaviour.gesture}{played}, eyes {behaviour.colour}, "
        f"rate {behaviour.voice.rate:.2f}, pitch {behaviour.voice.pitch:.2f}",
    )


def _describe(estimate: Estimate) -> str:
    return (
        f"{estimate.emotion:<13}{estimate.confidence:4.0%}  "
        f"valence {estimate.valence:+.2f}  arousal {estimate.arousal:+.2f}"
    )
