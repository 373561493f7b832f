"""What the robot says to someone who comes."""

import re

MYPY = False
if MYPY:
    from typing import Any


def greeting(profile, introduction, asks):
    # type: (dict[str, Any], str | None, bool) -> str
    """A persona's `introduction` never hides what they are talking to.

    Unless it `asks`, its last question is left to the server's welcome.
    """
    if not introduction:
        return profile["phrases"]["greeting"]  # type: ignore[no-any-return]
    sentences = re.split(r"(?<=[.!?]) ", introduction)
    question = [sentences.pop()] if introduction.endswith("?") and sentences[1:] else []
    return " ".join(filter(None, sentences + [profile["phrases"]["disclosure"]] + question * asks))
