"""What the robot says when it heard someone, and has no words of theirs that it can trust."""

from audio_affect import listener
from dialogue_server.conversation.behaviour import Behaviour, behave

Mishearing = listener.Mishearing

MISHEARD_WORDS: dict[Mishearing, tuple[str, ...]] = {
    "unsure": ("Sorry, I didn't catch that.", "Could you say it again?"),
    "language": ("I'm sorry, I speak only English.",),
    "wordless": ("Are you all right?",),
}


def misheard_behaviour(kind: Mishearing) -> Behaviour:
    return behave("gentle", 0.8) if kind == "wordless" else behave("attentive", 0.5)
