"""Tools as the model is shown them, in as much detail as there is room for."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from dialogue_server.persona.tools import Tool

# The most characters of a tool's description, and of a parameter's.
_DETAILS = ((400, 160), (160, 60), (80, 0), (0, 0))


def signatures(tools: Sequence[Tool], fits: Callable[[str], bool]) -> str:
    """A line each. If even the barest do not fit, the last are left out."""
    for details in _DETAILS:
        lines = [_signature(tool, *details) for tool in tools]
        if fits("\n".join(lines)):
            break
    while not fits("\n".join(lines)):
        lines.pop()
    return "\n".join(lines)


def _signature(tool: Tool, of_tool: int, of_parameter: int) -> str:
    function = tool.function
    shown = {
        "name": function.name,
        "description": (function.description or "")[:of_tool],
        "parameters": _shortened(function.parameters or {"properties": {}}, of_parameter),
    }
    return json.dumps(shown, ensure_ascii=False).replace("<", "(").replace(">", ")")


def _shortened(schema: Any, most: int) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {
        key: value[:most] if is_prose else _shortened(value, most)
        for key, value in schema.items()
        if not (is_prose := key in ("description", "title") and isinstance(value, str)) or most
    }
