"""Putting the held-out conversations to a writer, through the pipeline that serves."""

import csv
import logging
import random
import re
import statistics
from pathlib import Path

from pydantic import BaseModel

from audio_affect.sound import decode
from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
from dialogue_server.conversation.pipeline.prefill import read_ahead
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.training.corpora import Split, corpus_file
from dialogue_server.training.styles import claims_a_life
from dialogue_server.training.writer.ablation import Ablated
from dialogue_server.training.written import written_blocks, written_lines

log = logging.getLogger(__name__)

Talk = list[tuple[str, str]]  # (what is said, the reply)


class Answer(BaseModel):
    question: str
    reply: str
    right: bool | None  # None where the fact was never told, and a judge must read the reply


class Replies(BaseModel):
    """Of one writer."""

    conversations: list[Talk] = []
    questions: list[Answer] = []
    recall: list[Answer] = []
    facts: list[Answer] = []
    memories: list[Answer] = []
    tools: list[Answer] = []
    causes: list[Ablated] = []
    voices: list[tuple[str, str, str]] = []  # the words, and the replies to a sad and a happy voice

    def figures(self) -> dict[str, object]:
        replies = [reply for talk in self.conversations for _, reply in talk]
        unasked = [bool(answer.reply) for answer in self.tools if answer.right is None]
        return {
            "replies": len(replies),
            "median_words": statistics.median([len(reply.split()) for reply in replies] or [0]),
            "may_claim_a_life": [*filter(claims_a_life, replies)],
            "questions_right": _score(self.questions),
            "recalled": _score(self.recall),
            "facts_right": _score(self.facts),
            "memories_recalled": _score(self.memories),
            "calls_right": _score(self.tools),
            "changed_by_cause": [sum(c.cause != c.nothing for c in self.causes), len(self.causes)],
            "changed_by_path": [sum(c.path != c.cause for c in self.causes), len(self.causes)],
            "calls_unasked": [sum(unasked), len(unasked)],
        }


def ask(engine: Engine, session: str, line: str) -> Answer:
    """The line is a question, and perhaps after a bar the words that a right answer has."""
    question, _, accepted = line.partition(" | ")
    reply = Reply(engine, session, Utterance(question)).complete().reply
    pattern = "|".join(re.escape(each.strip()) for each in accepted.split(";"))
    right = bool(re.search(rf"\b({pattern})\b", reply.lower())) if accepted else None
    return Answer(question=question, reply=reply, right=right)


def _score(answers: list[Answer]) -> list[int]:
    told = [answer.right for answer in answers if answer.right is not None]
    return [sum(told), len(told)]


class Examiner:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def conversations(self, split: Split) -> list[Talk]:
        scripts, talks = written_blocks(f"held_out/writer_{split}"), []
        for lines in scripts:
            session = self._begin()
            talks.append([(line, self._say(session, Utterance(line))) for line in lines])
            log.info("Held %d of %d conversations", len(talks), len(scripts))
        return talks

    def questions(self) -> list[Answer]:
        return [
            ask(self._engine, self._begin(), line)
            for line in written_lines("held_out/writer_questions")
        ]

    def recall(self) -> list[Answer]:
        answers = []
        for lines in written_blocks("held_out/writer_recall"):
            session = self._begin()
            for line in lines:
                if line[0] in "?!":
                    read_ahead(self._engine, session)  # as a server does between turns
                    answers.append(ask(self._engine, session, line[2:]))
                else:
                    said, reply = line.split(" | ")
                    self._say(session, Utterance(said, answer=Line(reply, "caller")))
        return answers

    def voices(self, data: Path) -> list[tuple[str, str, str]]:
        """The words are typed, and an actor's recording of other words gives the voice."""
        manifest, rng = corpus_file(data, "speech/crema-d/manifest.csv"), random.Random(0)
        with manifest.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))

        def reply(words: str, emotion: str) -> str:
            row = rng.choice([row for row in rows if row["emotion"] == emotion])
            with (manifest.parent / row["path"]).open("rb") as clip:
                return self._say(self._begin(), Utterance(words, decode(clip)))

        lines = written_lines("held_out/writer_voices")
        return [(words, reply(words, "sadness"), reply(words, "happiness")) for words in lines]

    def _begin(self) -> str:
        return self._engine.records.create(DEFAULT_ROBOT_NAME, None).id

    def _say(self, session: str, utterance: Utterance) -> str:
        return Reply(self._engine, session, utterance).complete().reply
