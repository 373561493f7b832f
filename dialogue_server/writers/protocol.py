"""What the pipeline asks of a writer."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from dialogue_server.affect.estimates import Estimate
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.explanation import Step
from dialogue_server.causality.finder import Finding
from dialogue_server.persona.tools import Tool, ToolCall
from dialogue_server.writers.briefing import NO_ASIDE, Aside, Briefing

Clauses = Generator[str, None, None]


class Source(NamedTuple):
    """A fact or a memory that may answer a question."""

    text: str  # as it was searched
    score: float
    line: str  # of the request's `knowledge`, unless the persona's header has it
    quotation: str  # as the robot can say it, if it can
    memories: tuple[str, ...] = ()  # the id of the one that it quotes


@dataclass
class Report:
    """What a writer tells of its work, for the record."""

    writer: str | None = None  # its name, unless it hands the work to another
    steps: list[Step] = field(default_factory=list)  # if causes steered its tokens
    calls: list[ToolCall] = field(default_factory=list)  # for the caller to answer
    memories: tuple[str, ...] = ()  # that it read out, so that the reply is erased with them


@dataclass(frozen=True)
class Request:
    script: Briefing  # the conversation before this turn
    said: str
    feeling: Estimate  # from the words and the voice together
    emotion: str  # the one to answer, which after a disclosure may be graver than the feeling's
    finding: Finding  # the feeling's causes
    note: str  # the feeling and the voice, in a few words for a prompt
    # The agent's KV cache. It lives as long as the conversation, so a writer may key its own by it.
    context: Context
    # Whether a next clause would pass the filter, for a writer that can offer another.
    accepts: Callable[[str], bool]
    report: Report = field(default_factory=Report)
    aside: Aside = NO_ASIDE  # this turn's, in which `said` may be empty
    knowledge: Sequence[str] = ()  # the facts and memories that bear on what was said
    sources: Sequence[Source] = ()  # the best first
    is_untold: bool = False  # it is a local question, which only those could answer
    asks_to_recall: bool = False  # a fact of their own life
    subtext: Mapping[str, float] = field(default_factory=dict)  # each meaning's probability
    tools: Sequence[Tool] = ()  # that it may call now
    request_odds: float = 0  # the log odds that they want something done
    wanted: Mapping[str, float] = field(default_factory=dict)  # and that they want each purpose

    @property
    def is_directed(self) -> bool:
        return bool(self.aside.direction or self.aside.results)


class Writer(Protocol):
    name: str  # for each turn's record
    outside: bool = False  # whether the person's words leave this process

    def write(self, request: Request) -> Clauses:
        """Each clause is written when it is asked for. Closing the generator cancels the rest."""

    def read_ahead(self, context: Context, script: Briefing, so_far: str = "") -> None:
        """Take in the conversation, and the words `so_far` of a turn, if that saves time later."""
        return
