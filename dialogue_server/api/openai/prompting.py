"""What a caller tells the writer: a system prompt, tools, and directions for one reply.

Whatever is past a limit is left out and named, since a stock client cannot send less.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from dialogue_server.conversation.records import Session
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.persona.persona import MOST_INSTRUCTION_CHARACTERS, NO_PERSONA, Persona
from dialogue_server.persona.tools import (
    MOST_RESULT_CHARACTERS,
    MOST_TOOLS,
    Function,
    Tool,
    ToolCall,
    ToolResult,
)

Tools = tuple[Tool, ...]

UNSEEN = "You were sent a picture or a file, which you cannot see."
SILENCE = Line("", "caller")
_LONGEST_DIRECTION, _LONGEST_DESCRIPTION, _LONGEST_NAME = 4000, 4000, 64


@dataclass
class Prompt:
    """The caller's part of the persona. None leaves what is there."""

    instructions: str | None = None
    tools: Tools | None = None

    def instruct(self, text: str, name: str) -> list[str]:
        """Returns what was ignored, as does `declare`. `name` is the option's."""
        text = text.replace("\0", " ").strip()
        self.instructions = text[:MOST_INSTRUCTION_CHARACTERS]
        return [f"{name}[{MOST_INSTRUCTION_CHARACTERS}:]"] if text != self.instructions else []

    def declare(self, declared: Sequence[Any]) -> list[str]:
        tools: dict[str, Tool] = {}
        ignored = []
        for number, entry in enumerate(declared):
            if len(tools) == MOST_TOOLS:
                ignored.append(f"tools[{number}:]")
                break
            if tool := _tool_in(entry):
                tools[tool.function.name] = tool
            elif len(ignored) < MOST_TOOLS:
                ignored.append(f"tools.{number}")
        self.tools = tuple(tools.values())
        return ignored

    def is_overruled_in(self, session: Session) -> bool:
        """A study's conversation keeps the instructions that it has."""
        own = session.participant and session.persona and session.persona.instructions
        return bool(own) and self.instructions not in (None, own)

    def changes(self, session: Session | None) -> Persona | None:
        """The session's persona with this laid on it, unless it has that already."""
        persona = (session and session.persona) or NO_PERSONA
        update: dict[str, object] = {} if self.tools is None else {"tools": self.tools}
        if self.instructions is not None and not (session and self.is_overruled_in(session)):
            update["instructions"] = self.instructions or None
        changed = persona.model_copy(update=update)
        return changed if changed != persona else None


@dataclass
class Directions:
    """For one reply."""

    lines: list[str] = field(default_factory=list)
    tools: Tools | None = None
    must_call: bool = False

    @property
    def text(self) -> str:
        return "\n".join(filter(None, map(str.strip, self.lines))).replace("\0", " ")

    def choose(self, choice: object, tools: Tools | None) -> list[str]:
        """Follow a `tool_choice`, and return what was ignored. A writer is told, and not forced."""
        name = _function_in(choice).get("name") if isinstance(choice, dict) else None
        chosen = tuple(tool for tool in tools or () if tool.function.name == name)
        if choice == "none":
            self.tools = ()
        elif chosen:
            self.tools, self.must_call = chosen, True
            self.lines.append(f"Call the tool {name} now.")
        elif choice == "required" and tools:
            self.must_call = True
            self.lines.append("Call one of your tools now.")
        elif choice not in (None, "auto"):
            return ["tool_choice"]
        return []

    def given_with(self, utterance: Utterance, opening: Line | None = None) -> Utterance:
        """`opening` is for the start of a conversation, when the writer may have nothing to say."""
        directed = replace(utterance, direction=self.text[-_LONGEST_DIRECTION:], tools=self.tools)
        if utterance.is_the_persons:
            return directed
        if opening and not (directed.direction or directed.results):
            return Utterance(line=opening)
        otherwise = SILENCE if self.must_call else opening
        return replace(directed, may_quote=bool(directed.direction), otherwise=otherwise)


def replayed_call(call_id: str, name: str, arguments: str) -> ToolCall:
    """One from a caller's history, as the writer may be shown it."""
    whole = False
    with suppress(ValueError, RecursionError):
        whole = len(arguments) <= MOST_RESULT_CHARACTERS and isinstance(json.loads(arguments), dict)
    return ToolCall(id=call_id, name=name[:_LONGEST_NAME], arguments=arguments if whole else "{}")


def result_of(call_id: str, output: str) -> ToolResult:
    return ToolResult(id=call_id, content=output[:MOST_RESULT_CHARACTERS].replace("\0", " "))


def flat(tool: Tool) -> dict[str, Any]:
    """As Realtime and Responses write it."""
    return {"type": "function", **tool.function.model_dump(exclude_none=True, exclude={"strict"})}


def call_item(call: ToolCall) -> dict[str, Any]:
    """Likewise."""
    address = {"id": call.id.replace("call_", "fc_", 1), "call_id": call.id}
    return call.model_dump() | address | {"type": "function_call", "status": "completed"}


def _function_in(entry: dict[str, Any]) -> dict[str, Any]:
    """Chat Completions nests it, and the other protocols do not."""
    function = entry.get("function", entry)
    is_one = entry.get("type", "function") == "function" and isinstance(function, dict)
    return function if is_one else {}


def _tool_in(entry: object) -> Tool | None:
    function = _function_in(entry) if isinstance(entry, dict) else {}
    fields = {name: function.get(name) for name in ("name", "description", "parameters")}
    if isinstance(description := fields["description"], str):
        fields["description"] = description[:_LONGEST_DESCRIPTION]
    with suppress(ValueError):
        return Tool(function=Function.model_validate(fields))
    return None
