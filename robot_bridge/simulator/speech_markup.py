"""Reading speech markup as NAOqi would, written apart from the bridge so that it can check it."""

import re
from typing import Any, NamedTuple

_RANGES = {
    "rspd": (50, 400),
    "vct": (50, 200),
    "vol": (0, 100),
    "pau": (0, 64535),
    "mrk": (0, 64535),
    "emph": (0, 2),
}
_STYLES = ("neutral", "joyful", "didactic")
_TAG = re.compile(r"\\([^\\]*)\\")
# libqi hands Python 3 the bytes of a string that is not UTF-8 spelt out, or replaced.
_NOT_UTF_8 = re.compile("^b['\"].*\\\\x[89a-f]|[\ufffd\udc80-\udcff]")
_CHARACTERS_A_SECOND = 15


class Speech(NamedTuple):
    words: str
    tags: dict[str, Any]
    violations: list[str]
    resets: bool  # it ends with the tag that restores the usual voice

    @property
    def seconds(self) -> float:
        speed = _CHARACTERS_A_SECOND * self.tags.get("rspd", 100) / 100
        return float(len(self.words) / speed + self.tags.get("pau", 0) / 1000)


def read_markup(text: str | bytes) -> Speech:
    if not isinstance(text, str) or _NOT_UTF_8.search(text):
        return Speech("", {}, ["speech that is not UTF-8"], False)
    tags: dict[str, Any] = {}
    violations = []
    for tag in _TAG.findall(text):
        name, _, value = tag.partition("=")
        low, high = _RANGES.get(name, (1, 0))
        if value.isdecimal() and low <= int(value) <= high:
            tags[name] = int(value) + (tags.get(name, 0) if name == "pau" else 0)
        elif name == "style" and value in _STYLES:
            tags[name] = value
        elif tag != "rst":
            violations.append(f"bad tag: {tag}")
    words = " ".join(_TAG.sub(" ", text).split())
    violations += [f"markup in speech: {found}" for found in re.findall(r"[\\^$]\w*", words)]
    return Speech(words, tags, violations, text.rstrip().endswith("\\rst\\"))
