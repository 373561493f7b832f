"""docs/stream.md and the client's types, held to the server's models."""

import inspect
import re
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest

from dialogue_server.api import shutdown, stream
from dialogue_server.api.middleware import sockets
from dialogue_server.conversation.events import Down, Proposed, Up
from empathos import client

REFERENCE = (Path(__file__).parents[2] / "docs/stream.md").read_text()
UP = get_args(get_args(Up)[0])
DOWN = [model for model in get_args(Down) if model is not Proposed]  # which no robot is sent


def rows(heading):
    section = REFERENCE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in line.split("|")[1:3]] for line in lines]


def in_words(kind):
    if get_origin(kind) is Literal:
        return " or ".join(get_args(kind))
    if isinstance(kind, UnionType):
        return " or ".join(in_words(one) for one in get_args(kind) if one is not NoneType)
    return {str: "string", int: "integer"}.get(kind) or kind.__name__


def row_of(model):
    fields = dict(model.model_fields)
    name = fields.pop("type").default
    shown = (
        f"`{key}{'' if field.is_required() else '?'}`: {in_words(field.annotation)}"
        for key, field in fields.items()
    )
    return [f"`{name}`", ", ".join(shown)]


@pytest.mark.parametrize(("heading", "models"), [("Up", UP), ("Down", DOWN)])
def test_it_gives_every_message_with_its_fields_and_their_types(heading, models):
    assert sorted(rows(heading)) == sorted(map(row_of, models))


def test_it_gives_every_query_and_close_code():
    queries = inspect.signature(stream.stream).parameters.keys() - {
        "service",
        "session_id",
        "socket",
    }
    assert {name.strip("`") for name, _ in rows("Opening")} == queries
    numbers = [v for module in (stream, sockets, shutdown) for v in vars(module).values()]
    codes = {
        str(n) for n in numbers if isinstance(n, int) and re.fullmatch(r"(101|44\d)\d", str(n))
    }
    assert {code for code, _ in rows("Closing")} == codes | {"1009", "1011"}  # uvicorn's own


def assert_describes(ours, theirs):
    """A type of the client's, which may leave fields out, against one of the server's."""
    if get_origin(theirs) is Annotated:
        assert_describes(ours, get_args(theirs)[0])
    elif is_typeddict(ours):
        for name, kind in get_type_hints(ours).items():
            if name != "type":
                assert_describes(kind, theirs.model_fields[name].annotation)
    elif get_origin(ours) in (Union, UnionType, list, dict):
        for one, other in zip(get_args(ours), get_args(theirs), strict=True):
            assert_describes(one, other)
    else:
        assert ours == theirs


def test_the_clients_types_are_the_servers():
    ours = {
        name: kind
        for kind in get_args(client.Event)
        for name in get_args(get_type_hints(kind)["type"])
    }
    theirs = {model.model_fields["type"].default: model for model in DOWN}
    assert ours.keys() == theirs.keys()
    for name, model in theirs.items():
        assert get_type_hints(ours[name]).keys() == model.model_fields.keys()
        assert_describes(ours[name], model)
