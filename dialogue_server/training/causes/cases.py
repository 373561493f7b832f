"""The corpora in which people marked causes: RECCON's dialogues and REMAN's fiction."""

import json
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from dialogue_server.training.corpora import Split, open_corpus

Span = tuple[int, int]  # of characters
WHOLE: Span = (0, 10**6)


@dataclass(frozen=True)
class Feeling:
    line: int
    causes: dict[int, list[Span]]  # by line
    span: Span = WHOLE
    unknown: tuple[int, ...] = ()  # lines that have no label
    ranked: tuple[int, ...] = ()  # lines among which a cause must come first


@dataclass(frozen=True)
class Case:
    lines: list[str]
    speakers: list[int]
    feelings: list[Feeling]


def overlaps(span: Span, others: list[Span]) -> bool:
    return any(span[0] < end and start < span[1] for start, end in others)


def clause_spans(text: str, clauses: list[str]) -> list[Span]:
    spans = [(0, 0)]
    for clause in clauses:
        start = text.find(clause, spans[-1][1])
        spans.append((start, start + len(clause)))
    return spans[1:]


def bracketed(line: str) -> tuple[str, Span | None]:
    """A written example without its brackets, and where they were."""
    span = (line.index("["), line.index("]") - 1) if "[" in line else None
    return line.replace("[", "").replace("]", ""), span


def reccon(data: Path, split: Split) -> list[Case]:
    with open_corpus(data, f"text/emotion_cause/reccon/dailydialog_{split}.json") as file:
        dialogues = [turns for (turns,) in json.load(file).values()]
    cases = []
    for turns in dialogues:
        lines, feelings = [_closed_up(turn["utterance"]) for turn in turns], []
        for number, turn in enumerate(turns):
            if "expanded emotion cause evidence" not in turn:
                continue
            causes = defaultdict(list)
            marks = (turn[f"expanded emotion cause {part}"] for part in ("evidence", "span"))
            for source, text in zip(*marks, strict=False):
                if source != "b" and source <= turn["turn"]:  # "b" is a cause that nobody said
                    start = lines[source - 1].find(quoted := _closed_up(text))
                    causes[source - 1].append((start, start + len(quoted)) if start >= 0 else WHOLE)
            feelings.append(Feeling(number, dict(causes)))
        cases.append(Case(lines, [int(turn["speaker"] == "B") for turn in turns], feelings))
    return cases


def reman(data: Path, split: Split) -> list[Case]:
    """It has no official split, and its passages overlap, so books are split 70, 10 and 20."""
    with open_corpus(data, "text/emotion_cause/reman/reman-version1.0.xml") as file:
        documents = ElementTree.parse(file).getroot()
    cases = []
    for document in documents:
        # By the title's start, so that a book's volumes stay together.
        tenth = zlib.crc32(document.attrib["book_title"][:12].encode()) % 10
        if split != ("train" if tenth < 7 else "valid" if tenth == 7 else "test"):
            continue
        spans = {
            span.attrib["annotation_id"]: (int(span.attrib["cbegin"]), int(span.attrib["cend"]))
            for span in document.iterfind("adjudicated/spans/span")
        }
        causes = defaultdict(list)
        for relation in document.iterfind("adjudicated/relations/relation[@type='cause']"):
            emotion, cause = (relation.attrib[f"{e}_annotation_id"] for e in ("source", "target"))
            if emotion in spans and cause in spans:
                causes[spans[emotion]].append(spans[cause])
        if feelings := [Feeling(0, {0: found}, span) for span, found in causes.items()]:
            cases.append(Case([document.findtext("text", "")], [0], feelings))
    return cases


def _closed_up(text: str) -> str:
    """DailyDialog sets its punctuation off by spaces."""
    return re.sub(r" (?=[.,?!;:])", "", re.sub(r" ['\u2019] ", "'", text)).strip()
