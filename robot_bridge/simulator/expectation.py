"""What a step of a scenario should lead to, and how it fell short."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from model_kit.documents import OneOrMore, Section, one_of
from robot_bridge.manner import ANSWERS
from robot_bridge.profiles.schema import EMOTIONS

Entry = dict[str, Any]
Pieces = OneOrMore[Annotated[str, Field(min_length=1)]]
EVENTS = ("person", "touch", "say", "said", "cut", "gesture", "gesture_cut", "eyes", "gaze")
_OF_THE_TURN = ("heard", "reply", "emotion", "expression", "safety", "mismatch", "interrupted")


@dataclass(frozen=True)
class Seen:
    """From the start of a step."""

    journal: list[Entry]
    log: list[str]
    state: dict[str, Any]

    def values(self, kind: str, name: str) -> list[Any]:
        return [entry[name] for entry in self.journal if entry["kind"] == kind]

    def events(self) -> list[str]:
        cut = {"said": "cut", "gesture_ended": "gesture_cut"}
        names = (cut[e["kind"]] if e.get("cut") else e["kind"] for e in self.journal)
        return [name for name in (n.replace("leds", "eyes") for n in names) if name in EVENTS]


class Expectation(Section):
    turns: int | None = Field(default=None, ge=0)
    index: int | None = Field(default=None, ge=1)
    heard: str | None = None
    reply: str | None = None
    emotion: OneOrMore[Annotated[str, one_of("emotion", EMOTIONS)]] = []
    expression: Annotated[str, one_of("expression", ANSWERS)] | None = None
    safety: Literal["crisis", "none"] | None = None
    mismatch: bool | None = None
    interrupted: bool | None = None
    says: Pieces = []
    says_once: Pieces = []
    never_says: Pieces = []
    gesture: str | None = None
    eyes: str | None = None
    tablet: Pieces = []
    log: Pieces = []
    state: dict[str, str] = {}
    order: OneOrMore[Annotated[str, one_of("event", EVENTS)]] = []
    never: OneOrMore[Annotated[str, one_of("event", EVENTS)]] = []

    @property
    def is_about_a_turn(self) -> bool:
        return bool(self.model_fields_set & {"index", *_OF_THE_TURN})

    def misses(self, turn: dict[str, Any]) -> list[str]:
        found = {
            "index": turn.get("index"),
            "expression": turn["behaviour"]["expression"],
            "safety": turn["safety"] or "none",
            "mismatch": turn["affect"]["mismatch"],
            "interrupted": turn.get("interrupted"),
        }
        misses = [
            f"expected {name} {getattr(self, name)}, got {value}"
            for name, value in found.items()
            if getattr(self, name) not in (None, value)
        ]
        if self.emotion and (emotion := turn["affect"]["fused"]["emotion"]) not in self.emotion:
            misses.append(f"expected emotion {' or '.join(self.emotion)}, got {emotion}")
        for verb, piece, whole in (("hear", self.heard, "heard"), ("say", self.reply, "reply")):
            if piece and not _count(piece, turn[whole]):
                misses.append(f"expected to {verb} {piece!r}, got {turn[whole]!r}")
        return misses

    def robot_misses(self, seen: Seen) -> list[str]:
        return [*self._speech_misses(seen), *self._sight_misses(seen), *self._order_misses(seen)]

    def _speech_misses(self, seen: Seen) -> list[str]:
        said = " ".join(seen.values("say", "words"))
        wrong = [f"{piece!r}" for piece in self.says if not _count(piece, said)]
        wrong += [f"{piece!r} once" for piece in self.says_once if _count(piece, said) != 1]
        wrong += [f"nothing like {piece!r}" for piece in self.never_says if _count(piece, said)]
        return [f"expected the robot to say {what}, but it said {said!r}" for what in wrong]

    def _sight_misses(self, seen: Seen) -> list[str]:
        screens = [entry for entry in seen.journal if entry["kind"] == "tablet"]
        positions: list[tuple[str, Sequence[str | None], list[str]]] = [
            ("gesture", [self.gesture], seen.values("gesture", "name")),
            ("eyes", [self.eyes], [colour or "" for colour in seen.values("leds", "colour")]),
            ("tablet", self.tablet, [e[k] for e in screens for k in ("state", "heard", "said")]),
            ("log", self.log, seen.log),
        ]
        misses = [
            f"expected {name} {piece!r}, got {list(dict.fromkeys(filter(None, found)))}"
            for name, pieces, found in positions
            for piece in pieces
            if piece and not any(_count(piece, text) for text in found)
        ]
        for name, value in self.state.items():
            if name not in seen.state:
                misses.append(f"a robot's state has no {name}, but has {', '.join(seen.state)}")
            elif str(seen.state[name]).lower() != value.lower():
                misses.append(f"expected the robot's {name} to be {value}, got {seen.state[name]}")
        return misses

    def _order_misses(self, seen: Seen) -> list[str]:
        events = seen.events()
        remaining, got = iter(events), ", ".join(events) or "nothing"
        misses = [f"expected no {name}, got {got}" for name in self.never if name in events]
        if not all(name in remaining for name in self.order):
            misses.append(f"expected {', then '.join(self.order)}; got {got}")
        return misses


def _count(piece: str, text: str) -> int:
    return _plain(text).count(_plain(piece))


def _plain(text: str) -> str:
    """A word processor curls the apostrophes of whoever writes a scenario in it."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("\u2019", "'").split())
