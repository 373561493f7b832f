"""Whether to call a tool, and the call. Its frame is forced, so that only values are free."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from dialogue_server.persona.tools import Function, Tool, ToolCall
from dialogue_server.text import begins_with_assent, words_of
from dialogue_server.writers.default.prompt import CALL, ChatFormat
from dialogue_server.writers.protocol import Request
from model_kit.tensors import Tokens

_FRAME = f'{CALL}\n{{"name": "'
_MAX_ARGUMENT_TOKENS = 96
# In logits, and chosen on validation: for the model alone, and for three opinions added.
_LEAST_ALONE, _LEAST_TOGETHER = -2.6, 0
_FIRMEST_NO = -7  # the model is as sure against a hint as against small talk
_READER_WEIGHT = 2
_AS_WANTED = 2  # the model chooses among the tools that the reader puts so near to its best
_SHORT_ANSWER = 4  # words
# Any of the three may hear "Don't renew it" as a wish, and to do it is the worst mistake.
_PROHIBITION = re.compile(
    r"(?i)(^|[,.!?] )((so|but|and|just|please) )*(don['\u2019]t|do not|no need) "
    r"(?!let|forget|you|know|suppose|think|mind)"
)
_PROHIBITION_COST = 16

# Of the writable tokens, after a reply so far.
Logits = Callable[[Tokens], np.ndarray]


def wanted_call(logits_after: Logits, chat: ChatFormat, request: Request) -> ToolCall | None:
    """Alone, the model misses hints, and calls at the mere mention of a tool's subject."""
    logits, call = logits_after([]), chat.texts.index(CALL)
    margin = float(logits[call] - np.delete(logits, call).max())
    tools, wanted, least = request.tools, request.wanted, _LEAST_ALONE
    if wanted and not _answers_a_question(request):
        best = max(wanted.values())
        margin = max(margin, _FIRMEST_NO) + request.request_odds + _READER_WEIGHT * best
        least = _LEAST_TOGETHER
        if best > 0:  # or it may be "Do that again", which only the model can place
            near = {purpose for purpose, odds in wanted.items() if odds >= best - _AS_WANTED}
            tools = [tool for tool in tools if tool.function.purpose in near]
    if margin - _PROHIBITION_COST * bool(_PROHIBITION.search(request.said)) <= least:
        return None
    return _complete(logits_after, chat, _choose(logits_after, chat, tools))


def _answers_a_question(request: Request) -> bool:
    """Only the model has read the question that "York" or "Yes" answers."""
    is_asked = "".join(request.script.replies[-1:]).endswith("?")
    return is_asked and (
        len(request.said.split()) <= _SHORT_ANSWER or begins_with_assent(request.said)
    )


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

    meant = {name: _meant(given[name], declared[name]) for name in given if name in declared}
    kept = {name: values[0] for name, values in meant.items() if len(values) == 1}
    missing = isinstance(required, list) and any(str(name) not in kept for name in required)
    return None if missing else kept


def _meant(value: Any, schema: Any) -> list[Any]:
    """Of an `enum`, the choices that it may stand for: "orange juice" is "juice"."""
    choices = schema.get("enum") if isinstance(schema, dict) else None
    if not isinstance(choices, list) or value in choices:
        return [value]
    words = words_of(str(value))
    # By its last words, since a "juice box" is no juice.
    ends = [words[-count:] for count in range(1, len(words) + 1)]
    return [] if {"no", "not"} & {*words} else [c for c in choices if words_of(str(c)) in ends]
