"""The turns of a study that may be learned from: consented, reviewed, and no crisis."""

import hashlib
import math
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime

from dialogue_server.agent.agent import Script
from dialogue_server.store.archive import KeptTurn, Scope
from dialogue_server.store.store import Store
from model_kit.errors import SetupError

_CONTEXT = 3  # exchanges
_HELD_OUT_FRACTION = 0.25


@dataclass(frozen=True)
class Lesson:
    script: Script
    said: str
    emotion: str | None  # as reviewed
    reply: str | None  # as it should be
    slot: str  # the emotion that the reply answers


def lessons_by_participant(store: Store, study: str) -> dict[str, list[Lesson]]:
    found: dict[str, list[Lesson]] = {}
    for participant in store.studies.participants(study):
        if not participant.consent.allows_training:
            continue
        for session in store.archive.each_session(Scope(participant=participant.id)):
            if session.expires_at and session.expires_at <= datetime.now(UTC):
                continue
            earlier: deque[tuple[str, str]] = deque(maxlen=_CONTEXT)
            for turn in store.archive.each_turn(session.id):
                if turn.safety:  # neither a disclosure nor what follows it belongs in a model
                    break
                script = Script(session.robot_name, session.situation, tuple(earlier))
                if lesson := _lesson(script, turn):
                    found.setdefault(participant.id, []).append(lesson)
                earlier.append((turn.heard, turn.reply))
    return found


def _lesson(script: Script, turn: KeptTurn) -> Lesson | None:
    review, fused = turn.review, turn.affect.fused
    if not (review and fused and (review.emotion or review.reply)):
        return None
    chosen = turn.author in ("approved", "edited", "operator") and not turn.interrupted
    reply = review.reply or (turn.reply if chosen else None)
    return Lesson(script, turn.heard, review.emotion, reply, review.emotion or fused.emotion)


def held_out_of(participants: list[str]) -> list[str]:
    """A quarter, by a hash of the pseudonym, so that they mostly stay the same as a study grows."""
    if len(participants) < 2:
        raise SetupError(
            f"{len(participants)} of this study's participants agreed to training and have a "
            "reviewed turn. It takes two, one to learn from and one to test on: review more turns."
        )
    ordered = sorted(participants, key=lambda name: hashlib.sha256(name.encode()).digest())
    return ordered[: math.ceil(_HELD_OUT_FRACTION * len(ordered))]
