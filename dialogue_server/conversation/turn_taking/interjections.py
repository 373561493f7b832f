"""What a sound made over the robot's voice amounts to."""

import re
from difflib import SequenceMatcher
from typing import Literal

from dialogue_server.text import words_of

Interjection = Literal["noise", "echo", "backchannel", "speech"]

# A list, and no model: English has few ways to say "go on".
_BACKCHANNEL = re.compile(
    r"((m+h*m*|h+m+|u+[hm]+|huh|a+h+a?|o+h+|yeah|yep|yes|ok|okay|right|sure|wow|i see) ){1,3}"
)
_HUM_MS = 40  # a sound with no more open mouth than this is a hum, whatever Whisper makes of it
_ECHOED = 0.7  # of the words heard


def interjection(heard: str, open_ms: int, robot_said: str, alarming: bool = False) -> Interjection:
    """`robot_said` is what it was saying meanwhile. `alarming` is the detector's verdict."""
    if not (words := words_of(heard)):
        return "noise"
    matcher = SequenceMatcher(None, words, words_of(robot_said), autojunk=False)
    runs = [run.size for run in matcher.get_matching_blocks()]
    if alarming:  # the robot's own safety words may be, but only to the letter are they its own
        return "echo" if max(runs) == len(words) > 1 else "speech"
    if open_ms <= _HUM_MS or _BACKCHANNEL.fullmatch(" ".join(words) + " "):
        return "backchannel"
    in_order = sum(size for size in runs if size >= min(2, len(words)))
    return "echo" if in_order >= _ECHOED * len(words) else "speech"
