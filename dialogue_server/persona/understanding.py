"""What the pipeline needs to make of a person's words, besides their feeling and their safety."""

from collections.abc import Sequence
from typing import Protocol

from dialogue_server.persona.activities.answers import AnswerReader
from dialogue_server.persona.activities.script import Step
from dialogue_server.persona.commands.classifier import command_in
from dialogue_server.persona.commands.names import Command
from dialogue_server.persona.enquiries import asks_to_recall, request_odds
from dialogue_server.persona.heads import Heads, load_heads
from dialogue_server.persona.remembering.topics import Topic, topics_of
from dialogue_server.persona.subtext import subtext_of
from dialogue_server.settings import Settings


class Understanding(Protocol):
    def command(self, said: str, robot_name: str, asked: bool = False) -> Command | None:
        """`asked`: a question with set answers waits, so a skip or a stop is likelier."""
        return None

    def answer(self, said: str, step: Step) -> str | int | None:
        """A choice's label, or a scale's number. None if it is unsure."""
        return None

    def topics(self, sentences: Sequence[str]) -> list[Topic]:
        return ["other"] * len(sentences)

    def subtext(self, said: str, earlier: Sequence[str]) -> dict[str, float]:
        """The probability of each meaning, after the person's `earlier` turns."""
        return {}

    def asks_to_recall(self, said: str) -> bool:
        """Whether it asks for a fact of their own life, as "What's my cat called?" does."""
        return False

    def request_odds(self, said: str) -> float:
        """The log odds that they want something done."""
        return 0


class NoUnderstanding(Understanding):
    pass


class TrainedUnderstanding(Understanding):
    def __init__(self, heads: Heads) -> None:
        self._heads, self._answers = heads, AnswerReader(heads)

    def command(self, said: str, robot_name: str, asked: bool = False) -> Command | None:
        return command_in(self._heads, said, robot_name, asked)

    def answer(self, said: str, step: Step) -> str | int | None:
        return self._answers.read(said, step)

    def topics(self, sentences: Sequence[str]) -> list[Topic]:
        return topics_of(self._heads, sentences)

    def subtext(self, said: str, earlier: Sequence[str]) -> dict[str, float]:
        return subtext_of(self._heads, said, earlier)

    def asks_to_recall(self, said: str) -> bool:
        return asks_to_recall(self._heads, said)

    def request_odds(self, said: str) -> float:
        return request_odds(self._heads, said)


def load_understanding(settings: Settings) -> TrainedUnderstanding:
    return TrainedUnderstanding(load_heads(settings))
