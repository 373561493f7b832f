"""Counting the model-written replies' phrases. Run as a module to rewrite the shipped table."""

import json
from collections import Counter, defaultdict
from pathlib import Path

from tokenizers import Tokenizer

from dialogue_server.agent.agent import SHIPPED_AGENT
from dialogue_server.agent.ngram_draft import LONGEST_CUE, SHIPPED_PHRASES, START, Phrases
from dialogue_server.agent.prompt import PromptFormat
from dialogue_server.training.written import written_dialogues, written_lines
from model_kit.adapters import AdapterWeights
from model_kit.hub import model_file

_LEAST_SEEN, _LEAST_FRACTION = 6, 0.3
_GREED = 2  # the writer takes the likeliest token, so it says common things more than its examples
_UNSEEN = 4  # as if a cue had also been followed this often by something else
_STOP_AFTER_RARE_WORD = 0.4


def count_phrases(replies: list[list[str]], least_seen: int = _LEAST_SEEN) -> Phrases:
    """`replies` are the texts of their tokens."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for reply in replies:
        pieces = [START, *reply]
        for position, piece in enumerate(reply, 1):
            for first in range(max(position - LONGEST_CUE, 0), position):
                counts["".join(pieces[first:position])][piece] += 1
    phrases = {"": {".": _STOP_AFTER_RARE_WORD}}
    for cue, after in sorted(counts.items()):
        if after.total() >= least_seen:
            total = sum(count**_GREED for count in after.values()) + _UNSEEN
            probs = {piece: round(count**_GREED / total, 2) for piece, count in after.items()}
            # A question mark ends the reply, and needs no pass of its own.
            phrases[cue] = {p: s for p, s in probs.items() if s >= _LEAST_FRACTION and p != "?"}
    return phrases


def save_phrases(phrases: Phrases, path: Path) -> None:
    path.write_text(json.dumps(phrases, separators=(",", ":")) + "\n", "utf-8")


if __name__ == "__main__":
    base_model = AdapterWeights.load(SHIPPED_AGENT).base_model
    form = PromptFormat(Tokenizer.from_file(str(model_file(base_model, "tokenizer.json"))))
    texts = form.token_texts()
    written = [text for line in written_lines("replies/*") for text in line.split(" | ")[1:]]
    written += [x.reply for dialogue in written_dialogues() for x in dialogue.exchanges if x.reply]
    table = count_phrases([[texts[token] for token in form.word(text)] for text in written])
    save_phrases(table, SHIPPED_PHRASES)
