"""Whether the right cause is on top, when a person changes the subject and when they do not."""

import random
from collections.abc import Callable
from pathlib import Path

from dialogue_server.agent.agent import Agent, Script
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.explanation import Cause
from dialogue_server.causality.finder import Finder
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.training.causes.cases import bracketed, clause_spans, overlaps
from dialogue_server.training.corpora import Split, empathetic_dialogues
from dialogue_server.training.report.statistics import Figures, figure
from dialogue_server.training.written import written_lines

SETS = ("subject_changes", "earlier_causes")
_SPLICES = 100

Finds = Callable[[Script, str], list[Cause]]


def as_served(agent: Agent, finder: Finder) -> Finds:
    """With the agent's own reading, so a turn that it takes for neutral has no cause."""
    context: Context = agent.new_context()

    def finds(script: Script, said: str) -> list[Cause]:
        emotion = agent.read(context, script, said).affect.emotion
        return finder.find(context, script, said, emotion).causes

    return finds


def is_on_top(finds: Finds, example: str) -> bool:
    texts, spans = zip(*map(bracketed, example.split(" | ")), strict=True)
    script = Script(DEFAULT_ROBOT_NAME, None, [*zip(texts[:-1:2], texts[1::2], strict=True)])
    if not (causes := finds(script, texts[-1])):
        return False
    line = 2 * (causes[0].turn - 1)
    (found,) = clause_spans(texts[line], [causes[0].text])
    return bool(spans[line]) and overlaps(found, [spans[line]])


def score_subjects(finds: Finds, data: Path, split: Split) -> Figures:
    sets = {name: written_lines(f"held_out/{name}_{split}") for name in SETS}
    sets["corpus_changes"] = spliced(data, split)
    return {
        name: {
            "conversations": len(examples),
            "on_top": figure([is_on_top(finds, example) for example in examples]),
        }
        for name, examples in sets.items()
    }


def spliced(data: Path, split: Split) -> list[str]:
    """In people's own words: a devastated speaker's opening, then one of another feeling."""
    corpus = empathetic_dialogues(data, split)
    firsts = [d.exchanges[0] for d in random.Random(0).sample(corpus, len(corpus))]
    usable = [e for e in firsts if e.reply and not {*"[]|"} & {*e.said, *e.reply}]
    grave = [exchange for exchange in usable if exchange.emotion == "devastated"]
    others = [exchange for exchange in usable if exchange.emotion not in ("devastated", "sad")]
    pairs = [*zip(grave, others, strict=False)][:_SPLICES]
    return [f"{first.said} | {first.reply} | [{second.said}]" for first, second in pairs]
