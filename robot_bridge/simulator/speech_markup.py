"""Reading speech markup as NAOqi would, written apart from the bridge so that it can check it."""

import re
from typing import NamedTuple

_RANGES = {
    "rspd": (50, 400),
    "vct": (50, 200),
    "vol": (0, 100),
    "pau": (0, 64535),
    "mrk": (0, 64535),
}
_TAG = re.compile(r"\\([^\\]*)\\")
_CHARACTERS_A_SECOND = 15


class Speech(NamedTuple):
    words: str
    tags: dict[str, int]
    violations: list[str]

    @property
    def seconds(self) -> float:
        speed = _CHARACTERS_A_SECOND * self.tags.get("rspd", 100) / 100
        return len(self.words) / speed + self.tags.get("pau", 0) / 1000


def read_markup(text: str) -> Speech:
    tags, violations = {}, []
    for tag in _TAG.findall(text):
        name, _, value = tag.partition("=")
        low, high = _RANGES.get(name, (1, 0))
        if value.isdecimal() and low <= int(value) <= high:
            tags[name] = int(value)
        elif tag != "rst":
            violations.append(f"bad tag: {tag}")
    words = " ".join(_TAG.sub(" ", text).split())
    violations += [f"markup in speech: {found}" for found in re.findall(r"[\\^$]\w*", words)]
    return Speech(words, tags, violations)
