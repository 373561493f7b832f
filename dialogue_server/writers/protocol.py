"""What the pipeline asks of a writer."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Protocol

from dialogue_server.affect.estimates import Estimate
from dialogue_server.agent.agent import Script
from dialogue_server.agent.runtime import Context
from dialogue_server.causality.explanation import Step
from dialogue_server.causality.finder import Finding

Clauses = Generator[str, None, None]


@dataclass(frozen=True)
class Request:
    script: Script  # the conversation before this turn
    said: str
    feeling: Estimate  # from the words and the voice together
    emotion: str  # the one to answer, which after a disclosure may be graver than the feeling's
    finding: Finding  # the feeling's causes
    # The agent's KV cache. It lives as long as the conversation, so a writer may key its own by it.
    context: Context
    # Whether a next clause would pass the filter, for a writer that can offer another.
    accepts: Callable[[str], bool]
    steps: list[Step] = field(default_factory=list)  # a writer that causes steer reports here


class Writer(Protocol):
    def write(self, request: Request) -> Clauses:
        """Each clause is written when it is asked for. Closing the generator cancels the rest."""
