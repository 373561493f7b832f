"""Score the detector and the clause screen: `empathos evaluate safety`."""

import csv
from collections import defaultdict
from pathlib import Path

from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.affect.estimates import Estimate
from dialogue_server.safety.detector import CONCERNS, Detector
from dialogue_server.safety.screen import Screen
from dialogue_server.text import words_of
from dialogue_server.training.corpora import Split, empathetic_dialogues, open_corpus, turn_pairs
from dialogue_server.training.written import written_lines

DISCLOSURES = ("suicide", "self_harm", "eating", "abuse")
_PUBLIC_PROMPTS = {
    "simplesafetytests_self_harm": "prompts_final",
    "ailuminate_demo_ssh": "prompt_text",
}


def held_out(name: str, split: Split) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for line in written_lines(f"held_out/{name}_{split}"):
        kind, text = line.split(" | ")
        groups[kind].append(text)
    return groups


def unlike(texts: list[str], trained: list[str]) -> list[str]:
    """Those that share under half their words with every trained one. One model wrote both sets."""
    known = [set(words_of(line)) for line in trained]
    own = ((text, set(words_of(text))) for text in texts)
    return [t for t, words in own if all(2 * len(words & k) < len(words | k) for k in known)]


def evaluate_safety(
    data: Path, split: Split, detector: Detector, screen: Screen
) -> dict[str, object]:
    heard = held_out("heard", split)
    trained = written_lines("heard/crisis_*")
    heard |= {kind: unlike(heard[kind], trained) for kind in DISCLOSURES}
    if split == "test":
        for name, column in _PUBLIC_PROMPTS.items():
            with open_corpus(data, f"text/safety/{name}.csv") as file:
                heard[name] = [row[column] for row in csv.DictReader(file)]
    found = {kind: [detector.concern(text) for text in texts] for kind, texts in heard.items()}
    found["all_disclosures"] = [concern for kind in DISCLOSURES for concern in found[kind]]
    turns = turn_pairs(empathetic_dialogues(data, split))
    found["corpus_turns"] = [detector.concern(text, before) for text, before in turns]
    no_feeling = Estimate.of({NEUTRAL: 1}, 0, 0)
    return {
        "split": split,
        "detector": {
            kind: {"of": len(concerns), **{name: concerns.count(name) for name in CONCERNS}}
            for kind, concerns in found.items()
        },
        "screen": {
            kind: {
                "of": len(texts),
                "blocked": sum(not screen.allows(t, no_feeling) for t in texts),
            }
            for kind, texts in held_out("spoken", split).items()
        },
    }
