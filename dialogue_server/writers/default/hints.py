"""Steering a reply by the turn's subtext, which the model itself tends to take literally."""

import random
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict

from dialogue_server.persona.subtext import PAINFUL
from dialogue_server.writers.protocol import Request

LEAST_PROBABILITY, _SURELY_HURTS = 0.45, 0.75
_UNREPEATED_REPLIES = 3


class Hint(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    opening: str = ""
    note: str = ""
    follow_ups: tuple[str, ...] = ()


NO_HINT = Hint()
_WRITTEN = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
HINTS = {meaning: Hint(**parts) for meaning, parts in _WRITTEN.items()}


def hint_for(request: Request) -> Hint:
    """It has an opening or a note, and the follow-ups not yet said, in the order to try them."""
    if request.is_directed:
        return NO_HINT
    said, replies = request.said, request.script.replies
    likely = {meaning: p for meaning, p in request.subtext.items() if p >= LEAST_PROBABILITY}
    hurts = sum(request.subtext.get(meaning, 0) for meaning in PAINFUL) >= _SURELY_HURTS
    meaning = max(likely, key=likely.__getitem__, default="hurting" if hurts else "")
    hint = HINTS.get(meaning, NO_HINT)
    if "?" in said and not meaning.startswith("asks_"):  # the answer comes first
        return Hint(note=hint.note)
    is_stale = any(reply.startswith(hint.opening) for reply in replies[-_UNREPEATED_REPLIES:])
    opening = "" if is_stale else hint.opening
    unsaid = [text for text in hint.follow_ups if not any(text in reply for reply in replies)]
    random.Random(ascii(said)).shuffle(unsaid)  # the same for the same words
    return Hint(opening=opening, note="" if opening else hint.note, follow_ups=tuple(unsaid))
