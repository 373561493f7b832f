"""Text for NAOqi's voice, which executes the markup that it is given."""

from __future__ import unicode_literals

import re
import sys
import unicodedata

MYPY = False
if MYPY:
    from typing import Any

_DOLLARS = re.compile(r"\$(\d+(?:[.,]\d+)*)")
# ^call(...) runs any method, $key=value raises any event, and \audio=...\ plays a file.
_MARKUP = re.compile("[\\\\^$\x00-\x1f\x7f]")


def neutralise(text):
    # type: (str) -> str
    # A Mac may store an accent apart from its letter, and Python 2's own strings are bytes.
    text = unicodedata.normalize("NFC", from_naoqi(text))
    return " ".join(_MARKUP.sub(" ", _DOLLARS.sub(r"\1 dollars", text)).split())


def utterance(text, voice):
    # type: (str, dict[str, float]) -> str
    """Every tag is set each time, because NAOqi lets some carry over."""

    def percent(name, ordinary, lowest, highest):
        # type: (str, int, int, int) -> int
        return max(lowest, min(int(ordinary * voice[name] + 0.5), highest))

    # Pepper sounds broken outside these ranges, and clips above its usual volume of 80.
    rate, pitch = percent("rate", 100, 80, 125), percent("pitch", 100, 80, 125)
    # Being understood matters more, so a person's own rate goes down to NAOqi's least.
    rate = max(50, min(int(rate * voice.get("own_rate", 1) + 0.5), 200))
    volume = int(percent("volume", 80, 40, 80) * min(voice.get("own_volume", 1), 1) + 0.5)
    tags = "\\rspd=%d\\ \\vct=%d\\ \\vol=%d\\ " % (rate, pitch, volume)
    return tags + neutralise(text) + " \\rst\\"


def to_naoqi(text):
    # type: (str) -> Any
    """NAOqi on Python 2 takes UTF-8 bytes only."""
    return text.encode("utf-8") if sys.version_info[0] == 2 else text


def from_naoqi(text):
    # type: (Any) -> str
    return text.decode("utf-8", "replace") if isinstance(text, bytes) else "%s" % text
