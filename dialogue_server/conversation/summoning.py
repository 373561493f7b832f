"""Answering a call for a person with the tool that sends for one, if there is such a tool."""

from collections.abc import Sequence

from dialogue_server.persona.retrieval import Retriever
from dialogue_server.persona.tools import Tool, ToolCall

_SURE = 2  # the reader's log odds


def summons(retriever: Retriever, said: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """The reader decides alone, since an alarm waits for no writer. So it can pass no arguments."""
    functions = {tool.function.purpose: tool.function for tool in tools}
    wanted = retriever.wanted(said, [*functions])
    if not wanted or wanted[purpose := max(wanted, key=wanted.__getitem__)] < _SURE:
        return []
    function = functions[purpose]
    if (function.parameters or {}).get("required"):
        return []
    return [ToolCall(name=function.name, arguments="{}")]
