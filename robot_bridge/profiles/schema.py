"""What a profile may hold. docs/profiles.md gives the format."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from model_kit.documents import (
    Document,
    Mistake,
    OneOrMore,
    Section,
    one_of,
    unknown,
)
from model_kit.errors import SetupError
from robot_bridge.manner import ANSWERS
from robot_bridge.naoqi.collision import between, collision_between
from robot_bridge.naoqi.joints import ARMS_AT_REST, FASTEST, HEAD, LIMITS, pose_at, trajectory
from robot_bridge.profile import SHIPPED

EMOTIONS = " ".join(ANSWERS.values()).split()
_LARGEST_HEAD_TURN = 0.5
_CUTS = (0.25, 0.5, 0.75, 1)  # of the way between two frames
# Elsewhere in a robot's library are animations that drive or walk.
_ANIMATION = re.compile(r"(Gestures|BodyTalk|Emotions/\w+|Waiting(?=/Think))/\w+", re.ASCII)


def _colour(text: str) -> str:
    if not re.fullmatch("#[0-9a-fA-F]{6}", text):
        raise Mistake('write a colour in quotes, as "#6496ff": without them, # starts a comment')
    return text.lower()


def _move(frames: list[dict[str, float]]) -> list[dict[str, float]]:
    last = {joint: (0.0, ARMS_AT_REST.get(joint, 0.0)) for joint in LIMITS}
    for number, frame in enumerate(frames):
        at = frame.get("at", 0)
        if not (frames[number - 1]["at"] if number else 0) < at <= 20 or len(frame) < 2:
            fix = "give a joint, and `at`: seconds from the start, later than the last, up to 20"
            raise Mistake(fix, number)
        for joint in (key for key in frame if key != "at"):
            if joint not in LIMITS:
                raise unknown("joint", joint, LIMITS, number, joint)
            low, high = (
                (-_LARGEST_HEAD_TURN, _LARGEST_HEAD_TURN) if joint in HEAD else LIMITS[joint]
            )
            if not low <= frame[joint] <= high:
                raise Mistake(f"keep it from {low} to {high} radians", number, joint)
            then, angle = last[joint]
            needed = abs(frame[joint] - angle) / FASTEST
            if at - then < needed:
                fix = f"this is too fast: set `at` to {then + needed + 0.005:.2f} or more"
                raise Mistake(fix, number, joint)
            last[joint] = at, frame[joint]
    _refuse_collisions(json.dumps(frames))
    return frames


@lru_cache  # every profile has the shipped moves
def _refuse_collisions(move: str) -> None:
    """Along the move, and on the way from there to rest: a cut takes it, and so does scaling."""
    frames, rest = json.loads(move), ARMS_AT_REST | dict.fromkeys(HEAD, 0.0)
    path = trajectory(frames, 1, dict.fromkeys(HEAD, 0.0))
    before = rest
    for number, at in enumerate(sorted({at for times in path[2] for at in times})):
        pose = pose_at(at, rest, path)
        if any(pose[joint] != before[joint] for joint in ARMS_AT_REST):
            ways = [(before, pose), *((between(before, pose, cut), rest) for cut in _CUTS)]
            depth, part = max(collision_between(*way) for way in ways)
            if depth > 0:
                fault = f"on Pepper, an arm would go {1000 * depth:.0f} mm into the {part}"
                raise Mistake(f"{fault}: keep it further out", min(number, len(frames) - 1))
        before = pose


Colour = Annotated[str, AfterValidator(_colour)]
Move = Annotated[list[dict[str, float]], Field(min_length=1), AfterValidator(_move)]
Phrase = Annotated[str, Field(max_length=500)]


class Style(Section):
    gestures: OneOrMore[str]
    eyes: Colour
    rate: float = Field(ge=0.8, le=1.25)
    pitch: float = Field(ge=0.8, le=1.25)
    volume: float = Field(default=1, ge=0.5, le=1)


class EyeColours(Section):
    listening: Colour
    hearing: Colour
    thinking: Colour
    offline: Colour


class Cues(Section):
    greeting: OneOrMore[str]
    nod: OneOrMore[str]
    thinking: OneOrMore[str]


class Phrases(Section):
    greeting: Phrase
    disclosure: Phrase
    server_lost: Phrase
    robot_back: Phrase
    unsure: Phrase
    same_person: Phrase


class Answers(Section):
    yes: OneOrMore[Phrase]
    no: OneOrMore[Phrase]


class Profile(Section):
    extends: Annotated[str, one_of("profile", SHIPPED)] = "default"
    strength: float = Field(ge=0, le=1)
    move_size: float = Field(ge=0, le=1)
    least_intensity: float = Field(ge=0, le=1)
    silence_ms: int | None = Field(default=None, ge=100, le=10_000)
    absence_seconds: float = Field(ge=1)
    voice_octaves: float = Field(ge=0.3, le=10)
    vocabulary: OneOrMore[Annotated[str, Field(min_length=1)]]
    phrases: Phrases
    answers: Answers
    eyes: EyeColours
    cues: Cues
    emotions: dict[str, Style]
    moves: dict[str, Move]

    @model_validator(mode="before")
    @classmethod
    def _has_known_emotions(cls, given: Any) -> Any:
        styles = given.get("emotions") if isinstance(given, dict) else None
        for name in styles if isinstance(styles, dict) else ():
            if name not in EMOTIONS:
                raise unknown("emotion", name, EMOTIONS, "emotions", name)
        return given

    @model_validator(mode="after")
    def _has_known_gestures(self) -> Self:
        groups: dict[tuple[str, ...], list[str]] = {("cues", c): names for c, names in self.cues}
        groups |= {("emotions", e, "gestures"): s.gestures for e, s in self.emotions.items()}
        for location, names in groups.items():
            for name in (n for n in names if n not in self.moves and not _ANIMATION.fullmatch(n)):
                if "/" in name:
                    fix = "name an animation under Gestures, Emotions or BodyTalk: Gestures/Yes_1"
                    raise Mistake(fix, *location)
                raise unknown("move", name, self.moves, *location)
        return self


def load_profile(name: str) -> dict[str, Any]:
    """A shipped profile or a file, laid over the one that it extends."""
    if name not in SHIPPED and not Path(name).suffix and not Path(name).exists():
        raise SetupError(f"--profile: {unknown('profile', name, [*SHIPPED, 'a YAML file'])}")
    document = Document(_path(name))
    profile = document.validated(Profile, _complete(document, name)).model_dump()
    return profile | {"name": name if name in SHIPPED else _name_of(Path(name))}


def _name_of(path: Path) -> str:
    """For the records, where a lab's own default.yaml must not pass for ours."""
    return re.sub(r"[^\w. -]", "_", path.name if path.stem in SHIPPED else path.stem)[:80]


def _path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.yaml") if name in SHIPPED else Path(name).expanduser()


def _complete(document: Document, name: str) -> Any:
    if name == "default" or not isinstance(document.content, dict):
        return document.content
    wanted = document.content.get("extends")
    base = wanted if wanted in SHIPPED and wanted != name else "default"
    return _laid_over(document.content, _complete(Document(_path(base)), base))


def _laid_over(top: Any, bottom: Any) -> Any:
    if isinstance(top, dict) and isinstance(bottom, dict):
        return bottom | {key: _laid_over(value, bottom.get(key)) for key, value in top.items()}
    return top
