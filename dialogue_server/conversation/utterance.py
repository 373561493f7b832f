"""What a person said, checked against the limits."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from audio_affect.listener import Notes
from dialogue_server.conversation.errors import RefusedError, TooLargeError
from dialogue_server.conversation.records import Author, Receipt
from dialogue_server.persona.activities.script import Activity
from dialogue_server.persona.tools import Tool, ToolCall, ToolResult
from dialogue_server.text import sentences_of


@dataclass(frozen=True)
class Line:
    """Words that are put in the robot's mouth."""

    text: str
    author: Author
    memories: tuple[str, ...] = ()  # the ids of those that it is made from
    calls: tuple[ToolCall, ...] = ()  # that went with an `answer`

    def clauses(self) -> list[str]:
        return sentences_of(self.text) if self.text.strip() else []


@dataclass(frozen=True)
class Utterance:
    """With both, the text gives the words and the audio gives the voice."""

    text: str | None = None
    samples: np.ndarray | None = None
    notes: Notes | None = None  # from hearing its beginning
    line: Line | None = None  # for a turn in which the robot speaks unprompted
    preface: str = ""  # typed words that go before those of the audio
    answer: Line | None = None  # what the robot has said to it already, elsewhere
    receipt: Receipt | None = None
    direction: str = ""  # for the writer. With no words or audio, the robot speaks unprompted.
    results: tuple[ToolResult, ...] = ()  # of the writer's calls, in place of words
    rejoins: int | None = None  # the index of the turn that was only its beginning
    activity: Activity | Literal["proceed"] | None = None  # to begin, or to go on after a pause
    tools: tuple[Tool, ...] | None = None  # for this reply alone, in place of the persona's
    may_quote: bool = False  # the direction is a caller's, and may hold the person's words
    otherwise: Line | None = None  # what to say, perhaps nothing, if the writer has no reply

    @property
    def is_the_persons(self) -> bool:
        return self.text is not None or self.samples is not None


def checked_text(text: str, max_characters: int) -> str:
    if len(text) > max_characters:
        raise TooLargeError(
            f"The text is too long: {len(text):,} characters, and the limit is {max_characters:,}."
        )
    if re.search("[\ud800-\udfff]", text):
        raise RefusedError("The text holds a lone surrogate, which is half of a character.")
    if not any(character.isprintable() and not character.isspace() for character in text):
        raise RefusedError("The text is empty.")
    return text.replace("\0", " ").strip()  # PostgreSQL cannot hold that character
