"""Sorting replies by rule. For training and scoring; serving matches nothing."""

import re

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

_LIFE_STORY = re.compile(
    r"\b(?:my (?!god|gosh|goodness|name|job is|condolences|mistake|pleasure)\w+|me too|same here"
    r"|i (?:was|had|went|used to|remember|live|work|did|have (?:a|two|been))"
    r"|i've (?:been|had))\b"
)


def picks_up(said: str, reply: str) -> bool:
    return bool(_content_words(said) & _content_words(reply))


def claims_a_life(reply: str) -> bool:
    return bool(_LIFE_STORY.search(reply.lower().replace("\u2019", "'")))


def _content_words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower())).difference(ENGLISH_STOP_WORDS)
