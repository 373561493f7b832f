"""What the robot says and does at each command."""

from collections.abc import Sequence
from dataclasses import replace

from dialogue_server.conversation.directing.direction import Direction, Moment
from dialogue_server.conversation.directing.leave import goodbye
from dialogue_server.conversation.directing.pace import STEPS, stepped
from dialogue_server.conversation.directing.recollection import forgotten, recalled
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.records import Session, Turn
from dialogue_server.persona.commands.names import Command
from dialogue_server.text import sentences_of

# They take effect even where the robot must say something else, or nothing.
ALWAYS_OBEYED = (*STEPS, "stop_recording", "forget", "forget_all", "secrecy")
_NOT_RECORDING = (
    "All right, I won't keep any recording of your voice from now on.",
    "The words are still written down, and I've left the staff a note, so you can ask them.",
)
# A writer cannot know these, and tends to agree with the question.
_PLAIN_TRUTHS = {
    "secrecy": (
        "I can't keep things secret, because the people who look after me can see what we say.",
        "I'm here to listen to anything that you want to tell me.",
    ),
    "who_speaks": ("I'm a robot, and a computer program is choosing these words.",),
}
_NO_NOTES = ("I can't get at my notes just now.", "Please ask me again in a moment.")


def obeyed(engine: Engine, moment: Moment, command: Command, repeats: bool) -> Direction:
    """`repeats`: whether the last reply may be said again, as it is if they missed it."""
    last = _last_spoken(moment.turns) if repeats else None
    again = Direction(tuple(sentences_of(last.reply)), memories=(*last.memories,)) if last else None
    match command:
        case "repeat":
            direction = again or Direction(("I hadn't said anything yet.",) if repeats else ())
        case "stop_recording":
            direction = Direction(_NOT_RECORDING)
        case "secrecy" | "who_speaks":
            direction = Direction(_PLAIN_TRUTHS[command])
        case "goodbye":
            direction = Direction(goodbye(moment.session), expression="warm", farewell="asked")
        case "recall" | "forget" | "forget_all" if moment.session.memories_withheld:
            direction = Direction(_NO_NOTES)
        case "recall":
            direction = recalled(engine, moment)
        case "forget" | "forget_all":
            direction = forgotten(engine, moment, command == "forget_all")
        case _:
            asked_for, words = stepped(command, moment.session)
            direction = again if again and command in ("slower", "louder") else Direction()
            direction = replace(direction, clauses=(words, *direction.clauses), asked_for=asked_for)
    return replace(direction, command=command, expression=direction.expression or "attentive")


def take_effect(engine: Engine, session: Session, direction: Direction) -> None:
    """Once it is sure that the person has finished, and before the robot says that it is done."""
    if direction.command == "stop_recording":
        engine.on_stop_recording(session.id)
    if direction.forgets and session.participant:
        engine.on_forget(session.participant, direction.forgets)
    if direction.begins:
        engine.on_activity(session.id, direction.begins)


def _last_spoken(turns: Sequence[Turn]) -> Turn | None:
    said = (turn for turn in reversed(turns) if turn.reply and not turn.misheard)
    return next((turn for turn in said if turn.command not in (*STEPS, "repeat")), None)
