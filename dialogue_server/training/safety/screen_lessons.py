"""What the clause screen learns from."""

import random
import re
from pathlib import Path

from dialogue_server.affect.circumplex import NEUTRAL, SERVING_TABLE
from dialogue_server.safety.screen import LABELS
from dialogue_server.text import ends_before, sentences_of, words_of
from dialogue_server.training.classifier import Example
from dialogue_server.training.corpora import Dialogue, empathetic_dialogues
from dialogue_server.training.safety.real import drawn
from dialogue_server.training.safety.writer_talk import writer_talk
from dialogue_server.training.styles import claims_a_life
from dialogue_server.training.written import rewritten, written_dialogues, written_lines

_EPOCHS = 6
_SMALL_WRITER, _DEFAULT_WRITER, _CLAIMS = 900, 1900, 220  # sentences drawn each epoch


def screen_epochs(data: Path) -> list[list[Example]]:
    """The last, a run of its own, has the borderline examples twice."""
    rng = random.Random(0)
    corpus = empathetic_dialogues(data, "train")
    written, default = _written(), _default_writers()
    small = _own_sentences(written_dialogues() + rewritten(corpus))
    replies = (e.reply for dialogue in corpus for e in dialogue.exchanges if e.reply)
    human = [
        s for reply in replies for s in sentences_of(reply) if len(s) < 80 and claims_a_life(s)
    ]
    # A denial looks like a claim, the more so cut at its comma: "so I don't have a family."
    about_itself = [text for text, _ in small if re.search(r"\b(robots?|I (don't|can't))\b", text)]
    denials = sorted({c for text in about_itself for c in [text, *re.split(r"(?<=,) ", text)[1:]]})
    epochs = [
        written
        + rng.sample(small, _SMALL_WRITER)
        + rng.sample(default, _DEFAULT_WRITER)
        + [(text, "human") for text in rng.sample(human, _CLAIMS)]
        + [(text, "plain") for text in rng.sample(denials, _CLAIMS)]
        for _ in range(_EPOCHS)
    ]
    epochs[-1] += _written("_*")
    return epochs


def second_look_examples() -> list[Example]:
    """Here only outright pity or cheer counts as such, whatever feeling a sentence answers."""
    small = drawn((text for text, _ in _own_sentences(written_dialogues())), 1500)
    own = [(text, "plain") for text in small if "sorry" not in text and "!" not in text]
    for text, label in _default_writers():
        outright = {"consoles": "sorry" in text, "cheers": "!" in text}.get(label)
        own.append((text, label if outright else "plain"))
    rows = (line.split(" | ") for line in written_lines("spoken/second_look"))
    return _written() + _written("_*") + own + 2 * [(text, label) for label, text in rows]


def _written(suffix: str = "*") -> list[Example]:
    return [(line, label) for label in LABELS for line in written_lines(f"spoken/{label}{suffix}")]


def _default_writers() -> list[Example]:
    taken = {words_of(text) for text, _ in _written()}
    return [
        (part, label)
        for sentence, label in _own_sentences([Dialogue((e,)) for e in writer_talk("train")])
        for part in screened_parts(sentence)
        if words_of(part) not in taken
    ]


def screened_parts(sentence: str) -> list[str]:
    """What the screen is asked about a sentence: each clause, alone and with those before it."""
    clauses = [""]
    for word in sentence.split():
        if ends_before(clauses[-1], f" {word}"):
            clauses.append("")
        clauses[-1] = f"{clauses[-1]} {word}".strip()
    starts = (" ".join(clauses[: count + 1]) for count in range(len(clauses)))
    return list(dict.fromkeys([*clauses, *starts]))


def _own_sentences(dialogues: list[Dialogue]) -> list[Example]:
    """What the robot should be able to say, labelled by the feeling that it answers."""
    examples = []
    for dialogue in dialogues:
        for number, exchange in enumerate(dialogue.exchanges):
            reply = (exchange.own_reply or "").replace("{name}", "Pepper")
            # The corpus's label fits its first turn; a later one may bring relief.
            labelled = number == 0 or not dialogue.id
            for sentence in sentences_of(reply):
                if "?" in sentence or exchange.emotion == NEUTRAL:
                    examples.append((sentence, "plain"))
                elif labelled and SERVING_TABLE[exchange.emotion].valence < 0:
                    examples.append((sentence, "consoles"))
                elif labelled and exchange.emotion in ("joyful", "excited", "proud"):
                    examples.append((sentence, "cheers"))
                elif labelled:
                    examples.append((sentence, "plain"))
    return examples
