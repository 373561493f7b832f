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
    "secrecy",  # to keep a secret, or to say who else will know
    "who_speaks",  # whether a person is behind the robot's words
    "skip",  # this and the next are for an activity, and mean nothing outside one
    "stop",
]
