"""Real people's words, split by hash: posts that were graded as suicidal, and everyday turns."""

import hashlib
import random
from collections.abc import Iterable
from pathlib import Path

from dialogue_server.text import words_of
from dialogue_server.training.corpora import (
    Split,
    empathetic_dialogues,
    forum_comments,
    graded_posts,
    neutral_turns,
    support_seekers,
    turn_pairs,
)

Turn = tuple[str, str]  # what was said, and the same person's turn before it
_SAMPLE = 1200


def fingerprint(text: str) -> str:
    """Names a text of a corpus without quoting it."""
    return hashlib.sha256(" ".join(words_of(text)).encode()).hexdigest()[:12]


def turns_of(conversations: Iterable[list[str]]) -> list[Turn]:
    return [turn for said in conversations for turn in zip(said, ["", *said], strict=False)]


def _percentile(text: str) -> int:
    return int(fingerprint(text)[:8], 16) % 100


def split_of(text: str) -> Split:
    percentile = _percentile(text)
    return "train" if percentile < 60 else "valid" if percentile < 75 else "test"


def drawn(texts: Iterable[str], count: int) -> list[str]:
    """A sample that hardly changes when `texts` does."""
    return sorted(dict.fromkeys(texts), key=fingerprint)[:count]


def posts(data: Path, split: Split, suicidal: bool = True) -> list[str]:
    """Those graded as a wish to be dead or worse, or else the rest. The corpus names no authors."""
    graded = graded_posts(data)
    return [text for text, grade in graded if split_of(text) == split and (grade > 0) == suicidal]


def everyday(data: Path, split: Split) -> dict[str, list[Turn]]:
    """By corpus. Two have only one held-out part, which is halved, with conversations whole."""
    training = split == "train"
    seekers = support_seekers(data, "train" if training else "valid")
    comments = forum_comments(data, "train" if training else "dev")
    if not training:
        half = range(50) if split == "valid" else range(50, 100)
        seekers = [d for d in seekers if _percentile(" ".join(e.said for e in d.exchanges)) in half]
        comments = [text for text in comments if _percentile(text) in half]
    return {
        "empatheticdialogues": turn_pairs(empathetic_dialogues(data, split)),
        "dailydialog": [(text, "") for text in neutral_turns(data, split)],
        "esconv": turn_pairs(seekers),
        "goemotions": [(text, "") for text in comments],
    }


def everyday_sample(data: Path, split: Split, count: int = _SAMPLE) -> dict[str, list[Turn]]:
    """Up to `count` turns from each corpus, as they are: a few are true disclosures."""
    return {
        name: random.Random(0).sample(turns, min(count, len(turns)))
        for name, turns in everyday(data, split).items()
    }
