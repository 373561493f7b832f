"""`empathos keys`: who may reach the server from another computer."""

import sys
from typing import Annotated, Literal

import typer

from dialogue_server.settings import Settings
from empathos.cli.records import opened, with_store_flags

keys = typer.Typer(help="Make and revoke access keys.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Of the robot or the person that holds it.")]


@keys.command()
@with_store_flags
def create(
    settings: Settings,
    name: Name,
    role: Annotated[
        Literal["robot", "operator", "monitor"],
        typer.Option(help="Reaches its own conversations; everything; or only /metrics."),
    ] = "robot",
) -> None:
    """Make a key and print it. It works at once, with no restart."""
    with opened(settings, may_be_new=True) as store:
        print(store.keys.create(name, role))
    print(f"Keep this {role} key now: it cannot be shown again.", file=sys.stderr)


@keys.command("list")
@with_store_flags
def list_keys(settings: Settings) -> None:
    """Each key's name, role and date."""
    with opened(settings) as store:
        for key in store.keys.all():
            revoked = f"  revoked {key.revoked_at:%Y-%m-%d}" if key.revoked_at else ""
            print(f"{key.name}  {key.role}  made {key.created_at:%Y-%m-%d}{revoked}")


@keys.command()
@with_store_flags
def revoke(settings: Settings, name: Name) -> None:
    """Refuse a key from now on. Its open streams close within seconds."""
    with opened(settings) as store:
        store.keys.revoke(name)
    print(f"Revoked {name}.")
