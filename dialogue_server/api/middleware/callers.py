"""Who is calling: the holder of a key, or a program on the server's own computer."""

from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException
from fastapi.requests import HTTPConnection
from pydantic import BaseModel, Field

from dialogue_server.store.keys import PREFIX, Role
from dialogue_server.store.store import Store

COOKIE = "empathos_key"
_AS_PROTOCOL = "openai-insecure-api-key."
_RELAYED = ("forwarded", "x-forwarded-", "x-real-ip", "via")


class Caller(BaseModel):
    owner: str | None = Field(description="The key's name, or null on loopback without a key.")
    role: Role

    @property
    def is_operator(self) -> bool:
        return self.role == "operator"


class NoKeyError(HTTPException):
    def __init__(self, detail: str) -> None:
        super().__init__(401, detail, {"WWW-Authenticate": "Bearer"})


def key_of(connection: HTTPConnection, keyless_loopback: bool) -> str | None:
    """The key that it presents, or None if it needs none."""
    scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
    bearer = bearer.strip() if scheme.lower() == "bearer" else _offered_key(connection)
    # Some clients insist on sending a key, so a placeholder is no reason to refuse.
    if bearer.startswith(PREFIX):
        return bearer
    _check_site(connection)  # from here on, a browser would lend its rights to any page
    why = _why_not_local(connection) if keyless_loopback else "this server asks everyone"
    if not why:
        return None
    if key := bearer or connection.cookies.get(COOKIE):
        return key
    raise NoKeyError(
        f"A key is needed, as {why}. Make one on the server with `empathos keys create NAME`, "
        "and send it as `Authorization: Bearer KEY`."
    )


def _offered_key(connection: HTTPConnection) -> str:
    """A page cannot set a WebSocket's headers, so OpenAI's clients make a subprotocol of it."""
    offered = subprotocols_of(connection)
    return next((p.removeprefix(_AS_PROTOCOL) for p in offered if p.startswith(_AS_PROTOCOL)), "")


def subprotocols_of(connection: HTTPConnection) -> list[str]:
    offered = connection.scope.get("subprotocols", ())
    return [name.strip() for names in offered for name in names.split(",")]


def holder_of(key: str, store: Store) -> Caller:
    if not (found := store.keys.find(key)):
        raise NoKeyError("The server does not know this key.")
    if found.revoked_at:
        raise NoKeyError("This key has been revoked.")
    return Caller(owner=found.name, role=found.role)


def _check_site(connection: HTTPConnection) -> None:
    headers = connection.headers
    origin, host = headers.get("origin"), headers.get("host", "")
    foreign = origin is not None and origin.partition("://")[2].lower() != host.lower()
    # An image or a link sends no Origin.
    if foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise HTTPException(403, "The request comes from a page of another Origin, with no key.")


def _why_not_local(connection: HTTPConnection) -> str | None:
    if not connection.client or not _is_own(connection.client.host):
        return "the request comes from another computer"
    # Left at its defaults, an older nginx adds no header, but it speaks HTTP/1.0.
    old = connection.scope.get("http_version") == "1.0"
    if old or any(name.startswith(_RELAYED) for name in connection.headers):
        return "the request seems to have come through a proxy"
    try:
        host = urlsplit(f"//{connection.headers.get('host', '')}").hostname or ""
    except ValueError:
        host = ""
    # Any site can make its own name resolve to 127.0.0.1.
    return None if host == "localhost" or _is_own(host) else "its Host is not localhost"


def _is_own(host: str) -> bool:
    try:
        address = ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return False
    return address.is_loopback or address.is_unspecified


async def _caller(connection: HTTPConnection) -> Caller:
    caller: Caller = connection.state.caller
    return caller


Calling = Annotated[Caller, Depends(_caller)]
