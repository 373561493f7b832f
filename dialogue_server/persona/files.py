"""A persona as a lab writes it, in YAML or JSON."""

import re
from pathlib import Path
from typing import Any

import yaml

from dialogue_server.persona.persona import NO_PERSONA, Persona, sound
from dialogue_server.persona.tools import Function, Tool
from model_kit.documents import JSON_NUMBER, Document, Location, read_bytes, text_of, unknown

MOST_BYTES = 1_000_000
_DEEPEST = 24  # a tool's schema begins four levels down
_IN_CURLY_QUOTES = re.compile("\u201c([^\u201c\u201d]*)\u201d")


def read_persona(path: Path | None, saved: bytes | None = None) -> Persona:
    """With what is `saved` in it, the path only names the file."""
    if not path:
        return NO_PERSONA
    text = text_of(path, read_bytes(path, MOST_BYTES) if saved is None else saved)
    # No spacing matters in a persona's words, so that a word processor's can be taken.
    plain = re.sub(r"[^\S\n]", " ", sound(re.sub(r"\r\n?", "\n", text).replace("\t", "  ")))
    document = Document(path, plain.encode(), MOST_BYTES, _DEEPEST)
    for location in document.cut_by_comment:
        raise document.complaint(location, "a # begins a comment: put quotes around this text")
    if not isinstance(document.content, dict):
        return document.validated(Persona, document.content)
    given = {k: v for k, v in document.content.items() if not document.is_null((k,)) and v != ""}
    if "facts" in given:
        given["facts"] = _facts(document, given["facts"])
    if isinstance(given.get("instructions"), list):
        given["instructions"] = "\n".join(map(_prose, given["instructions"]))
    if isinstance(given.get("tools"), list):
        given["tools"] = [_tool(document, ("tools", n), t) for n, t in enumerate(given["tools"])]
    texts = {key: _prose(value).strip() for key, value in given.items() if isinstance(value, str)}
    return document.validated(Persona, given | texts)


def persona_text(persona: Persona) -> str:
    """As `read_persona` reads it back."""
    given = persona.model_dump(mode="json", exclude_defaults=True)
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 10**6}
    return str(yaml.dump(given, Dumper=_Dumper, **options)) if given else ""


def _facts(document: Document, given: Any) -> list[str]:
    """A list, a fact a line, or `topic: fact` pairs. A dash with nothing after it is left out."""
    if isinstance(given, str):
        given = [re.sub(r"^\s*[-*\u2022] ", "", line) for line in given.splitlines()]
    elif isinstance(given, dict):
        given = [{key: value} for key, value in given.items()]
    facts = []
    for number, fact in enumerate(map(_prose, given)):
        if fact.strip():
            document.validated(Persona, {"facts": [fact]}, ("facts", number))
            facts.append(fact)
    return facts


def _prose(given: Any) -> str:
    """YAML takes a colon in a sentence for a key, which this puts back."""
    if isinstance(given, dict):
        return "; ".join(f"{key}: {_prose(value)}".strip() for key, value in given.items())
    if isinstance(given, list):
        return "; ".join(map(_prose, given))
    return quoted[1] if (quoted := _IN_CURLY_QUOTES.fullmatch(given)) else str(given)


def _tool(document: Document, location: Location, given: Any) -> Any:
    """The function may stand by itself. Its schema keeps its numbers and booleans."""
    if not isinstance(given, dict):
        return given
    inner = (*location, "function") if "function" in given else location
    outer, function = (given, given["function"]) if "function" in given else ({}, given)
    if not isinstance(function, dict):
        return given
    function = {
        key: value for key, value in function.items() if (key, value) != ("type", "function")
    }
    for part, model, place in ((outer, Tool, location), (function, Function, inner)):
        for key in part:
            if key not in model.model_fields:
                mistake = unknown("key", key, model.model_fields)
                raise document.complaint((*place, key), str(mistake))
    function = {k: v for k, v in function.items() if not document.is_null((*inner, k))}
    if "parameters" in function:
        function["parameters"] = document.typed((*inner, "parameters"), function["parameters"])
    return outer | {"function": function}


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "|" if "\n" in data else "'" if JSON_NUMBER.fullmatch(data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


_Dumper.add_representer(str, _Dumper.represent_str)
