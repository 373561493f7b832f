"""A person's own pace: what staff set for them, and what they have asked for since."""

from collections.abc import Sequence

from dialogue_server.conversation.behaviour import Adjustment, Behaviour
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.persona.commands.names import Command

_LEAST, _MOST = 0.5, 2.0  # what any voice is asked for
# What each changes, by what factor, and what is said if it can and if it cannot.
STEPS: dict[Command | None, tuple[str, float, str, str]] = {
    "slower": ("rate", 0.85, "I'll speak more slowly.", "This is as slowly as I can speak."),
    "faster": ("rate", 1 / 0.85, "I'll speak faster.", "This is as fast as I can speak."),
    "louder": ("volume", 1.25, "I'll speak louder.", "This is as loud as I can be."),
    "quieter": ("volume", 0.8, "I'll speak more softly.", "This is as soft as I can be."),
}


def asked_so_far(turns: Sequence[Turn]) -> Adjustment | None:
    return next((turn.asked_for for turn in reversed(turns) if turn.asked_for), None)


def stepped(command: Command, session: Session) -> tuple[Adjustment, str]:
    name, factor, done, at_limit = STEPS[command]
    asked = asked_so_far(session.turns) or Adjustment()
    further = asked.model_copy(update={name: getattr(asked, name) * factor})
    moves = _whole(session, further) != _whole(session, asked)
    return (further, f"All right, {done}") if moves else (asked, at_limit)


def paced(behaviour: Behaviour, session: Session, asked: Adjustment | None) -> Behaviour:
    if (own := _whole(session, asked or Adjustment())) == Adjustment():
        return behaviour
    voice = behaviour.voice
    changes = {"rate": _within(voice.rate * own.rate), "volume": _within(voice.volume * own.volume)}
    return behaviour.model_copy(
        update={"voice": voice.model_copy(update=changes), "adjustment": own}
    )


def _whole(session: Session, asked: Adjustment) -> Adjustment:
    rate = (session.pace and session.pace.rate) or 1
    return Adjustment(rate=_within(rate * asked.rate), volume=_within(asked.volume))


def _within(multiple: float) -> float:
    return round(min(max(multiple, _LEAST), _MOST), 2)
