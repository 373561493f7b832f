"""Welcoming someone back with what they last talked about."""

from collections.abc import Sequence

from dialogue_server.causality.concepts import is_decent
from dialogue_server.conversation.records import Turn
from dialogue_server.safety.fixed_words import is_decline
from dialogue_server.text import words_of

WELCOME = "Welcome back."
_FEWEST_WORDS, _MOST_WORDS = 3, 20


def welcome(last_time: Sequence[Turn]) -> str:
    """Others may be listening, so a disclosure or a declined request is never brought up."""
    if any(turn.safety for turn in last_time):
        return f"{WELCOME} How are you today?"
    withheld = {turn.index for turn in last_time if _may_be_declined(turn)}
    for turn in reversed(last_time):
        causes = [cause.text for cause in turn.causes if cause.turn not in {0, *withheld}]
        feeling = turn.affect.text and turn.affect.text.emotion != "neutral"
        topics = [*causes, turn.heard] if feeling and turn.index not in withheld else []
        if topic := next(filter(_can_be_repeated, topics), None):
            return (
                f'{WELCOME} Last time you told me, "{topic.rstrip(".!?, ")}". How are things now?'
            )
    return f"{WELCOME} How are you today?"


def _may_be_declined(turn: Turn) -> bool:
    """With no reply, there is no telling."""
    return turn.author in (None, "fixed") or is_decline(turn.draft)


def _can_be_repeated(text: str) -> bool:
    words = words_of(text)
    return _FEWEST_WORDS <= len(words) <= _MOST_WORDS and all(map(is_decent, words))
