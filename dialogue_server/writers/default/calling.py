"""Whether to call a tool, and the call. Its frame is forced, so that only values are free."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from dialogue_server.persona.tools import Function, Tool, ToolCall
from dialogue_server.writers.default.prompt import CALL, ChatFormat
from dialogue_server.writers.default.verifier import Verify
from dialogue_server.writers.protocol import Request
from model_kit.tensors import Tokens

_FRAME = f'{CALL}\n{{"name": "'
_MAX_ARGUMENT_TOKENS = 96
# Three opinions are added, in the model's logits, by weights that were chosen on validation.
_REQUEST_WEIGHT, _VERIFIER_WEIGHT = 2, 4
_SURE = 7  # either way. The verifier takes a second, so it is kept for doubtful calls.

# Of the writable tokens, after a reply so far.
Logits = Callable[[Tokens], np.ndarray]


def wanted_call(
    logits_after: Logits, chat: ChatFormat, request: Request, verifier: Callable[[str], Verify]
) -> ToolCall | None:
    """Alone, the model misses hints, and calls at the mere mention of a tool's subject."""
    logits, call = logits_after([]), chat.texts.index(CALL)
    margin = float(logits[call] - np.delete(logits, call).max())
    odds = margin + _REQUEST_WEIGHT * request.request_odds
    # Only the model has read the question that "York" or "Yes" answers.
    if is_answer := margin > 0 and "".join(request.script.replies[-1:]).endswith("?"):
        odds = _SURE
    if odds <= -_SURE:
        return None
    function = _choose(logits_after, chat, request.tools)
    rivals = [t.function for t in request.tools if t.function.purpose == request.nearest_tool]
    rivals = [] if function in rivals or is_answer else rivals[:1]
    if odds < _SURE or rivals:
        verify = verifier(request.said)
        verdicts = [(verify(each.purpose), each) for each in (function, *rivals)]
        verdict, function = max(verdicts, key=lambda pair: pair[0])
        odds += _VERIFIER_WEIGHT * verdict
    return _complete(logits_after, chat, function) if odds > 0 else None


def _up_to_name(chat: ChatFormat, function: Function) -> Tokens:
    return chat.encode(_FRAME) + chat.encode(f'{function.name}",')


def _choose(logits_after: Logits, chat: ChatFormat, tools: Sequence[Tool]) -> Function:
    named = [(_up_to_name(chat, tool.function), tool.function) for tool in tools]
    for place in range(len(chat.encode(_FRAME)), max(len(tokens) for tokens, _ in named)):
        if len(named) == 1:
            break
        if len(choices := sorted({tokens[place] for tokens, _ in named})) > 1:
            logits = logits_after(named[0][0][:place])[np.searchsorted(chat.writable, choices)]
            named = [pair for pair in named if pair[0][place] == choices[logits.argmax()]]
    return named[0][1]


def _complete(logits_after: Logits, chat: ChatFormat, function: Function) -> ToolCall | None:
    """None if the arguments come out unsound."""
    given: Any = {}
    if (function.parameters or {}).get("properties"):
        begun = _up_to_name(chat, function) + chat.encode(' "arguments":')
        given = _arguments(logits_after, chat, begun)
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
