from typing import Literal

Command = Literal[
    "slower",
    "faster",
    "louder",
    "quieter",
    "repeat",
    "stop_recording",
    "goodbye",
    "recall",  # what the robot remembers of them
    "forget",  # what was just said
    "forget_all",
    "skip",  # this and the next are for an activity, and mean nothing outside one
    "stop",
]
