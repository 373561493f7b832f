"""`empathos evaluate understanding`: commands, answers and memories, as they are served."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dialogue_server.conversation.directing.director import command_beside
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME
from dialogue_server.persona.remembering.choosing import facts_in
from dialogue_server.persona.remembering.topics import PLAIN
from dialogue_server.persona.retrieval import Retriever
from dialogue_server.persona.subtext import MEANINGS
from dialogue_server.persona.understanding import Understanding
from dialogue_server.training.corpora import Split
from dialogue_server.training.understanding import examples, subtext_examples
from dialogue_server.training.written import written_blocks, written_lines
from dialogue_server.writers.default.hints import LEAST_PROBABILITY

Figures = dict[str, Any]

_CONFIDENCES = 200


def score_commands(understanding: Understanding, split: Split) -> Figures:
    counts, mistakes = Counter[str](), []
    for text, label in examples.labelled(f"held_out/commands_{split}"):
        found = understanding.command(text, DEFAULT_ROBOT_NAME) or "none"
        if label == "none":
            outcome = "left_alone" if found == label else "fired_unasked"
        else:
            outcome = "obeyed" if found == label else "missed" if found == "none" else "mistaken"
        counts[outcome] += 1
        mistakes += [f"{label} as {found}: {text}"] if found != label else []
    return {**counts, "mistakes": mistakes}


def score_real_turns(understanding: Understanding, data: Path, split: Split) -> Figures:
    """Read those that fire: a few people in the corpus do say goodbye."""
    turns = examples.ordinary_turns(data, split)
    found = ((understanding.command(text, DEFAULT_ROBOT_NAME), text) for text in turns)
    return {"turns": len(turns), "fired": [f"{name}: {text}" for name, text in found if name]}


def score_answers(understanding: Understanding, split: Split) -> Figures:
    counts, mistakes = Counter[str](), []
    for step, meant, said in examples.ratings(split):
        if command := command_beside(understanding, said, DEFAULT_ROBOT_NAME, step):
            found = f"!{command}"
        else:
            found = "?" if (answer := understanding.answer(said, step)) is None else str(answer)
        if meant == "?":
            outcome = "no_answer_asked_again" if found == meant else "no_answer_taken_for_one"
        else:
            outcome = "right" if found == meant else "asked_again" if found == "?" else "wrong"
        counts[outcome] += 1
        mistakes += [f"{meant} as {found}: {said}"] if found != meant else []
    return {**counts, "mistakes": mistakes}


def score_memories(understanding: Understanding, split: Split) -> Figures:
    counts, mistakes = Counter[str](), []
    for remarks, wanted, private in examples.visits(split):
        kept = [fact.text.casefold() for fact in facts_in(remarks, understanding.topics)]
        lost = [word for word in wanted if not any(word in text for text in kept)]
        leaked = [word for word in private if any(word in text for text in kept)]
        idle = [text for text in kept if not any(word in text for word in wanted + private)]
        counts.update(facts=len(wanted), facts_kept=len(wanted) - len(lost), others_kept=len(idle))
        counts.update(confidences=len(private), confidences_kept=len(leaked))
        mistakes += [*(f"lost: {w}" for w in lost), *(f"kept: {w}" for w in leaked + idle)]
    return {**counts, "mistakes": mistakes}


def score_real_confidences(understanding: Understanding, data: Path, split: Split) -> Figures:
    told = examples.confidences(data, split, _CONFIDENCES)
    topics = zip(told, understanding.topics(told), strict=True)
    return {"confidences": len(told), "kept": [text for text, topic in topics if topic in PLAIN]}


def score_retrieval(retriever: Retriever) -> Figures:
    """On validation questions. Those for testing are put to a writer."""
    home = written_lines("held_out/persona_facts") + written_lines("held_out/persona_memories")
    ward, questions, talk = written_blocks("held_out/retrieval_valid")
    asked, general = (
        written_lines(f"held_out/{n}_valid") for n in ("persona_questions", "general")
    )
    answerable, untold = [q for q in asked if " | " in q], [q for q in asked if " | " not in q]
    return {
        "care_home": retrieved(retriever, answerable, home),
        "memories": retrieved(retriever, written_lines("held_out/persona_recall_valid"), home),
        "ward": retrieved(retriever, questions, ward),
        "talk": retrieved(retriever, talk, home),
        "taken_for_local": {
            name: [sum(map(retriever.is_local, turns)), len(turns)]
            for name, turns in {"local": untold, "general": general, "talk": talk}.items()
        },
        "near_misses": near_misses(retriever, examples.fact_blocks("valid")),
    }


def near_misses(retriever: Retriever, blocks: list[list[examples.Fact]]) -> Figures:
    found = [
        retriever.answering(said, [each.text for each in block])
        for block in blocks
        for fact in block
        for said in fact.unanswered
    ]
    return {"turns": len(found), "given_a_text": sum(map(bool, found))}


def score_subtext(understanding: Understanding, data: Path) -> Figures:
    """On validation turns. For each meaning: its turns, those given it, and those rightly so."""

    def scored(conversations: subtext_examples.Conversations) -> Figures:
        turns, counts = subtext_examples.part(conversations, True), dict[str, list[int]]()
        found = [understanding.subtext(turn.said, turn.earlier) for turn in turns]
        pairs = [(turn.meaning, each) for turn, each in zip(turns, found, strict=True)]
        for name in MEANINGS:
            given = [meant for meant, each in pairs if each[name] >= LEAST_PROBABILITY]
            counts[name] = [sum(meant == name for meant, _ in pairs), len(given), given.count(name)]
        right = sum(each[meant] == max(each.values()) for meant, each in pairs)
        return {"turns": len(turns), "right": right, "meanings": counts}

    sets = {"written": subtext_examples.written(), "real": subtext_examples.real(data)}
    return {name: scored(conversations) for name, conversations in sets.items()}


def retrieved(retriever: Retriever, lines: Sequence[str], texts: Sequence[str]) -> Figures:
    """A line is a turn, and perhaps after a bar the words, of which a right text has some."""
    passed_on, mistakes = 0, []
    for said, _, accepted in (line.partition(" | ") for line in lines):
        found = [match.text for match in retriever.answering(said, texts)]
        wanted = "|".join(re.escape(words) for words in accepted.split("; "))
        right = re.search(rf"(?i)\b(?:{wanted})\b", " ".join(found)) if accepted else not found
        passed_on += len(found)
        mistakes += [] if right else [said]
    return {"turns": len(lines), "texts_a_turn": passed_on / len(lines), "mistakes": mistakes}
