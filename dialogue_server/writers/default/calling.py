"""Decoding a tool call. Its frame is forced and its name constrained, so only values are free."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from dialogue_server.persona.tools import Function, Tool, ToolCall
from dialogue_server.writers.default.prompt import CALL, ChatFormat
from model_kit.tensors import Tokens

_MAX_ARGUMENT_TOKENS = 96

# Of the writable tokens, after a reply so far.
Logits = Callable[[Tokens], np.ndarray]


def decode_call(logits_after: Logits, chat: ChatFormat, tools: Sequence[Tool]) -> ToolCall | None:
    """None if the arguments come out unsound."""
    frame = chat.encode(f'{CALL}\n{{"name": "')
    named = [(frame + chat.encode(f'{tool.function.name}",'), tool.function) for tool in tools]
    for place in range(len(frame), max(len(tokens) for tokens, _ in named)):
        if len(named) == 1:
            break
        if len(choices := sorted({tokens[place] for tokens, _ in named})) > 1:
            logits = logits_after(named[0][0][:place])[np.searchsorted(chat.writable, choices)]
            named = [pair for pair in named if pair[0][place] == choices[logits.argmax()]]
    tokens, function = named[0]
    given: Any = {}
    if (function.parameters or {}).get("properties"):
        given = _arguments(logits_after, chat, tokens + chat.encode(' "arguments":'))
    arguments = _checked(given, function) if isinstance(given, dict) else None
    if arguments is None:
        return None
    return ToolCall(name=function.name, arguments=json.dumps(arguments))


def _arguments(logits_after: Logits, chat: ChatFormat, reply: Tokens) -> Any:
    text = ""
    for _ in range(_MAX_ARGUMENT_TOKENS):
        best = int(logits_after(reply).argmax())
        reply, text = [*reply, int(chat.writable[best])], text + chat.texts[best]
        with suppress(ValueError):
            return json.JSONDecoder().raw_decode(text.lstrip())[0]
        if text.endswith("\n"):
            break
    return None


def _checked(given: dict[str, Any], function: Function) -> dict[str, Any] | None:
    """Without what was not declared. Anything deeper than a choice is the caller's to check."""
    schema = function.parameters or {}
    declared, required = schema.get("properties"), schema.get("required")
    declared = declared if isinstance(declared, dict) else {}

    def allowed(name: str) -> bool:
        choices = declared[name].get("enum") if isinstance(declared[name], dict) else None
        return not isinstance(choices, list) or given[name] in choices

    kept = {name: given[name] for name in given if name in declared and allowed(name)}
    missing = isinstance(required, list) and any(str(name) not in kept for name in required)
    return None if missing else kept
