"""Which calls still wait for an answer, and what the robot says when none comes."""

from collections.abc import Sequence

from dialogue_server.conversation.errors import ConflictError, RefusedError
from dialogue_server.conversation.records import Turn
from dialogue_server.persona.tools import ToolResult

APOLOGY = ("I'm sorry, I couldn't do that just now.",)


def open_calls(turns: Sequence[Turn]) -> set[str]:
    made = {call.id for turn in turns for call in turn.tool_calls}
    return made - {result.id for turn in turns for result in turn.tool_results}


def check_awaited(results: Sequence[ToolResult], turns: Sequence[Turn]) -> None:
    ids = {result.id for result in results}
    if len(ids) < len(results):
        raise RefusedError("Two results have the same id: give each call one.")
    if not ids <= open_calls(turns):
        raise ConflictError("No call of that id is waiting: it was answered, or timed out.")
