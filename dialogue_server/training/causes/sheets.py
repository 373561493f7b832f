"""Blinded sheets for the GREC paper's human ratings and A/B test, and the key to them."""

import csv
import io
import json
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from model_kit.errors import SetupError

ID, ASPECTS, CHOICE = "id", ("empathy", "relevance", "fluency"), "choice"
_DRAWN = 120
# With no digit and no vowel, an id is never a number, a date or a word to a spreadsheet.
_ID_LETTERS, _ID_LENGTH = "bcdfghjkmnpqrstvwxz", 8
_INSTRUCTIONS = """\
Each row shows a conversation and what the listener might say next.

ratings.csv: give the reply a whole number from 1 (lowest) to 5 (highest) for each of these, and
judge each by itself.
  empathy    Does it show an understanding of the speaker's feelings?
  relevance  Is it relevant to the conversation?
  fluency    Is it fluent and natural?

ab.csv: under "choice", write A or B for the better reply, or tie if both are good or both are bad.

Work alone, in your own copy, from the top down. A conversation comes up more than once: judge each
row afresh. Leave a cell empty if you cannot judge. Keep the headings and the ids as they are.
Turn on "wrap text" to see whole conversations, and save each sheet as "CSV UTF-8".
"""


class Item(BaseModel):
    conversation: int
    models: list[str]  # All that gave this reply; in a pair, the reply set against the first's.
    side: str | None = None  # In a pair, where the first model's reply stands.


class Key(BaseModel):
    models: list[str]
    conversations: list[int]
    ratings: dict[str, Item] = {}
    pairs: dict[str, Item] = {}


def write_sheets(conversations: list[str], replies: dict[str, list[str]], folder: Path) -> None:
    """The A/B test sets the first model in `replies` against each of the others."""
    if {len(texts) for texts in replies.values()} != {len(conversations)}:
        raise ValueError("Each model needs one reply to each conversation.")
    drawn = random.Random(0).sample(range(len(conversations)), min(_DRAWN, len(conversations)))
    key = Key(models=list(replies), conversations=sorted(drawn))
    singles, pairs = [], []
    for number in key.conversations:
        authors = defaultdict(list)
        for model, texts in replies.items():
            authors[_cell(texts[number])].append(model)
        context, (first, *others) = _cell(conversations[number]), authors
        singles += [(number, models, context, reply) for reply, models in authors.items()]
        pairs += [(number, authors[reply], context, first, reply) for reply in others]

    # Seeded by the study, so that no other study has its ids and this code alone tells no order.
    rng = random.Random(json.dumps(singles))
    numbers = rng.sample(range(len(_ID_LETTERS) ** _ID_LENGTH), len(singles) + len(pairs))
    ids = map(_spelt, numbers)
    ratings, ab = (
        [[ID, "conversation", "reply", *ASPECTS]],
        [[ID, "conversation", "A", "B", CHOICE]],
    )
    for number, models, context, reply in rng.sample(singles, len(singles)):
        key.ratings[name := next(ids)] = Item(conversation=number, models=models)
        ratings.append([name, context, reply, "", "", ""])
    # Raters favour a side, so each rival takes the two by turns.
    pairs.sort(key=lambda pair: (pair[1], rng.random()))
    sided = list(enumerate(pairs, rng.randrange(2)))
    for turn, (number, models, context, *both) in rng.sample(sided, len(sided)):
        side = turn % 2
        key.pairs[name := next(ids)] = Item(conversation=number, models=models, side="ab"[side])
        ab.append([name, context, both[side], both[1 - side], ""])

    files = {"ratings.csv": _csv(ratings), "ab.csv": _csv(ab)}
    _save(files | {"key.json": key.model_dump_json(indent=1, exclude_none=True).encode()}, folder)


def _save(files: dict[str, bytes], folder: Path) -> None:
    try:
        for name, content in files.items():
            if (folder / name).exists() and (folder / name).read_bytes() != content:
                raise SetupError(
                    f"{folder / name} has been filled in or belongs to another study: "
                    "move that folder away, or write the sheets to a new one."
                )
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in (files | {"instructions.txt": _INSTRUCTIONS.encode()}).items():
            if not (folder / name).exists():
                (folder / name).write_bytes(content)
    except OSError as error:
        raise SetupError(f"Cannot write the sheets to {folder}: {error.strerror}.") from error


def _cell(text: str) -> str:
    """Every line starts with ">", which no spreadsheet takes for a formula, a number or a date."""
    # Where Excel expects semicolons, it starts a new cell at each one, even within quotes.
    text = re.sub(r';(?=["=+@-])', "; ", text)
    lines = [re.sub(r"[\s\0-\x1f\ud800-\udfff]+", " ", line).strip() for line in text.splitlines()]
    return "> " + "\n> ".join(filter(None, lines))


def _spelt(number: int) -> str:
    base = len(_ID_LETTERS)
    return "".join(_ID_LETTERS[number // base**position % base] for position in range(_ID_LENGTH))


def _csv(rows: Sequence[Sequence[str]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8.
