"""Whisper can say one thing over and over. So can a person, who takes time to do it."""

import re

_LONGEST_UNIT = 12  # tokens
_MOST_REPEATS = 8
_FRAMES_A_WORD = 10  # 0.2 s: nobody repeats a word quicker
_MARGIN_FRAMES = 15  # of a clip, which hold no word


def is_looping(tokens: list[int]) -> bool:
    sizes = range(1, min(_LONGEST_UNIT, len(tokens) // _MOST_REPEATS) + 1)
    return any(tokens[-n * _MOST_REPEATS :] == tokens[-n:] * _MOST_REPEATS for n in sizes)


def without_loop(text: str, frames: int, stopped: bool) -> str:
    """A closing repeat is said once, if Whisper never `stopped` or the clip is too short for it."""
    words = text.split()
    if stopped and len(words) <= (frames - _MARGIN_FRAMES) / _FRAMES_A_WORD:
        return text
    plain = [re.sub(r"\W", "", word).casefold() for word in words]
    # The last word of one that never stopped may be half written.
    ends = [len(words)] if stopped else [len(words), len(words) - 1]
    for start in range(len(words)):
        for end in ends:
            run = plain[start:end]
            for size in range(1, len(run) // 2 + 1):
                if run[size:] == run[:-size]:
                    return " ".join(words[: start + size]).rstrip(",")
    return re.sub(r"(?i)\b(\w{1,12})(?:-\1){5,}\S*$", r"\1", text)  # one with no spaces
