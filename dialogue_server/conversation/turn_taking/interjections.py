"""What a sound made over the robot's voice amounts to."""

import re
from typing import Literal

from dialogue_server.text import words_of

Interjection = Literal["noise", "echo", "backchannel", "speech"]

# A list, and no model: English has few ways to say "go on".
_BACKCHANNEL = re.compile(
    r"((m+h*m*|h+m+|u+[hm]+|huh|a+h+a?|o+h+|yeah|yep|yes|ok|okay|right|sure|wow|i see) ){1,3}"
)
_HUM_MS = 40  # a sound with no more open mouth than this is a hum, whatever Whisper makes of it
_ECHOED = 0.6  # of the words heard


def interjection(heard: str, open_ms: int, robot_said: str) -> Interjection:
    words, robots = words_of(heard), set(words_of(robot_said))
    if not words:
        return "noise"
    if open_ms <= _HUM_MS or _BACKCHANNEL.fullmatch(" ".join(words) + " "):
        return "backchannel"
    return "echo" if sum(word in robots for word in words) >= _ECHOED * len(words) else "speech"
