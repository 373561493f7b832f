"""Which turns a person means, when they ask the robot to forget something."""

import re
from collections.abc import Sequence

from dialogue_server.causality.concepts import content_words
from dialogue_server.conversation.records import Turn
from dialogue_server.text import words_of

# Not the "my love" of "Forget that, my love".
_SUBJECT = re.compile(r"(?:\babout|(?<!,)(?<!that)(?<!\bit) (?:my|our)) ([^.,!?]*)", re.IGNORECASE)
_OF_THE_ASKING = "bit earlier last part please said thank thing told word"


def subject_of(request: str) -> set[str]:
    """As in "the bit about my son". It is empty for "that"."""
    named = " ".join(_SUBJECT.findall(request))
    return _stems(" ".join(filter(content_words, words_of(named)))) - _stems(_OF_THE_ASKING)


def mentions(text: str, subject: set[str]) -> bool:
    return bool(subject & _stems(text))


def turns_meant(earlier: Sequence[Turn], request: str) -> Sequence[Turn]:
    """A subject is meant from its first mention on, since later turns may only say "he"."""
    if subject := subject_of(request):
        told = (n for n, t in enumerate(earlier) if mentions(f"{t.heard} {t.reply}", subject))
        return earlier[next(told, len(earlier)) :]
    passing = (t for t in reversed(earlier) if t.memories or not (t.command or t.misheard))
    return [turn for turn in passing if turn.heard or turn.reply][:1]


def taken_back(turns: Sequence[Turn]) -> set[int]:
    """The indices from what they asked the robot to forget, to the asking, which may repeat it."""
    indices = set[int]()
    for number, turn in enumerate(turns):
        if turn.command == "forget_all":
            indices.update(range(1, turn.index + 1))
        elif turn.command == "forget":
            earlier = [t for t in turns[:number] if t.heard or t.memories]
            # A subject that no turn names may be the last one, in other words.
            first, *_ = turns_meant(earlier, turn.heard) or turns_meant(earlier, "") or [turn]
            indices.update(range(first.index, turn.index + 1))
    return indices


def _stems(text: str) -> set[str]:
    return {word.removesuffix("'s").removesuffix("s") for word in words_of(text)}
