"""A list of messages as turns: the one to answer, and those that came before it."""

import io
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, takewhile

import numpy as np

from audio_affect.sound import AudioTooLongError, NotAudioError, decode
from dialogue_server.api.openai.chat.request import Message
from dialogue_server.api.openai.shared import joined
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.settings import Settings
from dialogue_server.text import words_of

_MOST_BROUGHT = 6  # exchanges: the agent sees no more, and a crisis is remembered for five
MOST_JOINED = 8  # messages
_UNUSABLE = (RefusedError, AudioTooLongError, NotAudioError)


def last_run(messages: list[Message], role: str) -> int:
    """Where the messages of that role at the end begin."""
    return len(messages) - len(list(takewhile(lambda m: m.role == role, reversed(messages))))


def utterance_of(messages: list[Message], settings: Settings) -> Utterance:
    """The person's messages in a row are one turn, so that none of them goes unscreened.

    Only the last can be refused. Callers leave a refused message in their history.
    """
    parts = _parts(messages[-1], settings)
    utterance = joined(parts, settings)
    for earlier in reversed(messages[-MOST_JOINED:-1]):
        with suppress(*_UNUSABLE):
            longer = _parts(earlier, settings) + parts
            utterance, parts = joined(longer, settings), longer
    return utterance


def exchanges_in(messages: list[Message], settings: Settings) -> list[Utterance]:
    """The latest ones of a history that ends with the robot, to be put on record."""
    runs = [list(run) for _, run in groupby(messages, lambda message: message.role)]
    exchanges: list[Utterance] = []
    while runs and len(exchanges) < _MOST_BROUGHT:
        said = " ".join(message.text for message in runs.pop())[-settings.max_characters :]
        line = Line(said.replace("\0", " "), "caller")
        exchange = Utterance(line=line)
        with suppress(*_UNUSABLE):
            if runs:
                exchange = replace(utterance_of(runs.pop(), settings), answer=line)
        exchanges.insert(0, exchange)
    return exchanges


def as_heard(turn: Turn, echoes: list[Message]) -> Turn | None:
    """The turn, with as much of its reply as the caller says was spoken. None if it was another."""
    if any(echo.audio and not echo.text for echo in echoes):
        return turn
    text = " ".join(echo.text for echo in echoes)
    ours, theirs = " ".join(words_of(turn.reply)), " ".join(words_of(text))
    if theirs.startswith(ours):
        return turn
    if not ours.startswith(theirs):
        return None
    spoken = " ".join(turn.reply.split()[: len(text.split())])
    author = turn.author if spoken else None
    return turn.model_copy(update={"reply": spoken, "author": author, "interrupted": True})


def _parts(message: Message, settings: Settings) -> list[str | np.ndarray]:
    parts: list[str | np.ndarray] = [message.text] if message.text else []
    for part in message.content:
        if part.input_audio:
            parts.append(decode(io.BytesIO(part.input_audio.data), settings.max_seconds))
            joined(parts, settings)  # refuses before the next is decoded
    return parts
