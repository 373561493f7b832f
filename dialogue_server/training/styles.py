"""Sorting replies by rule. For training and scoring; serving matches nothing."""

import re

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from dialogue_server.agent.prompt import Style

# First-person phrases that are about the other person, not about the listener's life.
_SYMPATHY = re.compile(
    r"\bi(?:'?m| am)(?: (?:so|very|really|truly|terribly|just))* "
    r"(?:sorry|glad|sure|happy (?:for|to hear|you|that)|proud of you)"
    r"|\bi(?: (?:really|sure|certainly|do|totally|completely))* "
    r"(?:hope|bet|see\b(?=[.,!]|$)|understand|hear you|wish you|think you|think (?:it|that)"
    r"|can(?:'?t|not| only)?(?: even)? imagine|imagine|don'?t blame you)"
    r"|\b(?:oh,? my|my (?:goodness|gosh|condolences)|tell me)\b"
)
_OWN_LIFE = re.compile(r"\b(?:i|im|ive|me|my|mine|myself|we|our|us|same here)\b")
_LIFE_STORY = re.compile(
    r"\b(?:my (?!god|gosh|goodness|name|job is|condolences|mistake|pleasure)\w+|me too|same here"
    r"|i (?:was|had|went|used to|remember|live|work|did|have (?:a|two|been))"
    r"|i've (?:been|had))\b"
)


def style_of(said: str, reply: str) -> Style:
    sentences = re.split(r"(?<=[.!?])\s+", reply)
    fit = picks_up(said, sentences[0]) and len(sentences) <= 2 and not _speaks_of_self(reply)
    return Style.SAYS if fit else Style.CHATS


def picks_up(said: str, reply: str) -> bool:
    return bool(_content_words(said) & _content_words(reply))


def claims_a_life(reply: str) -> bool:
    """Narrower than `style_of`, which can afford to set harmless replies aside."""
    return bool(_LIFE_STORY.search(reply.lower().replace("\u2019", "'")))


def _speaks_of_self(reply: str) -> bool:
    return bool(_OWN_LIFE.search(_SYMPATHY.sub("", reply.lower().replace("\u2019", "'"))))


def _content_words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower())).difference(ENGLISH_STOP_WORDS)
