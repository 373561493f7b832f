"""Answering a call for a person with the tool that sends for one, if there is such a tool."""

from collections.abc import Sequence

from dialogue_server.persona.retrieval import Retriever
from dialogue_server.persona.tools import Tool, ToolCall

# A tool must suit this too, or a bare "Anybody!" could set the robot dancing.
_PLAIN_CALL = "Call someone to come and help me, please."
_LEAST = -1  # log odds


def summons(retriever: Retriever, said: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """The reader decides alone, since an alarm waits for no writer. So it can pass no arguments."""
    names = {
        tool.function.purpose: tool.function.name
        for tool in tools
        if not (tool.function.parameters or {}).get("required")
    }
    wanted = retriever.wanted(said, [*names])
    for purpose in sorted(wanted, key=wanted.__getitem__, reverse=True):
        if wanted[purpose] > _LEAST and retriever.wanted(_PLAIN_CALL, [purpose])[purpose] > _LEAST:
            return [ToolCall(name=names[purpose], arguments="{}")]
    return []
