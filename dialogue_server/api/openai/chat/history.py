"""A list of messages as turns: the one to answer, and those that came before it."""

import io
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, takewhile

import numpy as np

from audio_affect.sound import AudioTooLongError, NotAudioError, decode
from dialogue_server.api.openai.chat.messages import Message
from dialogue_server.api.openai.prompting import replayed_call, result_of
from dialogue_server.api.openai.shared import MOST_BROUGHT, callers_line, joined, new_id
from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.persona.tools import ToolResult
from dialogue_server.settings import Settings
from dialogue_server.text import words_of

MOST_JOINED = 8  # messages
_UNUSABLE = (RefusedError, AudioTooLongError, NotAudioError)


def last_run(messages: list[Message], *roles: str) -> int:
    """Where the messages of those roles at the end begin."""
    return len(messages) - len(list(takewhile(lambda m: m.role in roles, reversed(messages))))


def unanswered_from(dialogue: list[Message]) -> int:
    return last_run(dialogue, "user", "tool")


def utterance_of(messages: list[Message], settings: Settings) -> Utterance:
    """The person's messages in a row are one turn, so that none of them goes unscreened.

    Only the last can be refused. Callers leave a refused message in their history.
    """
    said = [m for m in messages if m.role == "user" and not _is_only_unseen(m)]
    utterance = Utterance()
    if said:
        parts = _parts(said[-1], settings)
        utterance = joined(parts, settings)
        for earlier in reversed(said[-MOST_JOINED:-1]):
            with suppress(*_UNUSABLE):
                longer = _parts(earlier, settings) + parts
                utterance, parts = joined(longer, settings), longer
    return replace(utterance, results=results_in(messages))


def results_in(messages: list[Message]) -> tuple[ToolResult, ...]:
    results = {m.tool_call_id: m.text for m in messages if m.role == "tool"}
    return tuple(result_of(*result) for result in results.items())


def exchanges_in(messages: list[Message], settings: Settings) -> list[Utterance]:
    """The latest ones of a history that ends with the robot, to be put on record."""
    runs = [list(run) for _, run in groupby(messages, lambda m: m.role == "assistant")]
    exchanges: list[Utterance] = []
    while runs and len(exchanges) < MOST_BROUGHT:
        replies, prompted = runs.pop(), Utterance()
        calls = (call for message in replies for call in message.tool_calls)
        line = callers_line(
            " ".join(message.text for message in replies),
            [replayed_call(c.id, c.function.name, c.function.arguments) for c in calls],
            settings,
        )
        with suppress(*_UNUSABLE):
            prompted = utterance_of(runs.pop(), settings) if runs else prompted
        exchanges.insert(0, replace(prompted, answer=line))
    return exchanges


def exchanges_of(turns: list[Turn]) -> list[Utterance]:
    """Stored ones, to be put on record again."""
    return [
        Utterance(
            turn.heard or None,
            results=tuple(turn.tool_results),
            answer=Line(turn.reply, "caller", calls=tuple(turn.tool_calls)),
        )
        for turn in turns[-MOST_BROUGHT:]
    ]


def with_new_call_ids(dialogue: list[Message]) -> list[Message]:
    """Some servers number their calls afresh in each reply, and a record needs them distinct."""
    ids: dict[str, str] = {}
    renamed = []
    for message in dialogue:
        ids |= {call.id: new_id("call_") for call in message.tool_calls}
        calls = [call.model_copy(update={"id": ids[call.id]}) for call in message.tool_calls]
        update = {"tool_calls": calls, "tool_call_id": ids.get(message.tool_call_id, "")}
        renamed.append(message.model_copy(update=update))
    return renamed


def as_heard(turn: Turn, echoes: list[Message]) -> Turn | None:
    """The turn, with as much of its reply as the caller says was spoken. None if it was another."""
    ids = {call.id for echo in echoes for call in echo.tool_calls}
    if not ids <= {call.id for call in turn.tool_calls}:
        return None
    if any(echo.audio and not echo.text for echo in echoes):
        return turn
    text = " ".join(echo.text for echo in echoes)
    ours, theirs = " ".join(words_of(turn.reply)), " ".join(words_of(text))
    if theirs.startswith(ours):
        return turn
    if not ours.startswith(theirs):
        return None
    spoken = " ".join(turn.reply.split()[: len(text.split())])
    author = turn.author if spoken or turn.tool_calls else None
    return turn.model_copy(update={"reply": spoken, "author": author, "interrupted": True})


def _is_only_unseen(message: Message) -> bool:
    unseen = any(part.is_unseen for part in message.content)
    return unseen and not (message.text.strip() or any(p.input_audio for p in message.content))


def _parts(message: Message, settings: Settings) -> list[str | np.ndarray]:
    parts: list[str | np.ndarray] = [message.text] if message.text else []
    for part in message.content:
        if part.input_audio:
            parts.append(decode(io.BytesIO(part.input_audio.data), settings.max_seconds))
            joined(parts, settings)  # refuses before the next is decoded
    return parts
