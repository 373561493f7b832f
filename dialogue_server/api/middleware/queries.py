"""Refusing a misspelt query parameter, which would be dropped and the request seem to succeed."""

from collections.abc import Iterator
from difflib import get_close_matches

from fastapi.dependencies.models import Dependant
from fastapi.requests import HTTPConnection

from dialogue_server.api.problems import is_openais
from dialogue_server.conversation.errors import RefusedError

_LONGEST_NAME = 40
# OpenAI's clients add their own, such as `api-version`. Only one as like ours as this is a slip.
_LIKENESS_OF_A_SLIP = 0.75


async def check_query(connection: HTTPConnection) -> None:
    """Outside /v1 there is nothing to get wrong, and a probe may add anything."""
    if not (connection.query_params and connection.scope["path"].startswith("/v1/")):
        return
    known = sorted({*_names_in(connection.scope["route"].dependant)})
    likeness = _LIKENESS_OF_A_SLIP if is_openais(connection.scope) else 0
    for name in connection.query_params:
        if name in known:
            continue
        unknown = f"{name[:_LONGEST_NAME]!a} is no query parameter here"
        if nearest := get_close_matches(name[:_LONGEST_NAME].lower(), known, 1, likeness):
            raise RefusedError(f"{unknown}: did you mean `{nearest[0]}`?")
        if not likeness:
            raise RefusedError(f"{unknown}: this route takes none.")


def _names_in(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for each in dependant.dependencies:
        yield from _names_in(each)
