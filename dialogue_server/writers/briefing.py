"""A conversation so far, with what a writer should know beyond its words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dialogue_server.agent.agent import Script
from dialogue_server.persona.persona import NO_PERSONA, Persona
from dialogue_server.persona.tools import ToolCall, ToolResult


@dataclass(frozen=True)
class Aside:
    """What passes in a turn that the person does not hear."""

    direction: str = ""  # from the lab or the caller, for this reply alone
    results: Sequence[ToolResult] = ()  # of earlier calls
    calls: Sequence[ToolCall] = ()


NO_ASIDE = Aside()


@dataclass(frozen=True)
class Briefing(Script):
    persona: Persona = NO_PERSONA
    asides: Mapping[int, Aside] = field(default_factory=dict)  # by an exchange's number

    @property
    def calls(self) -> dict[str, ToolCall]:
        return {call.id: call for aside in self.asides.values() for call in aside.calls}
