"""`empathos memories`: what the robot remembers of a participant."""

from typing import Annotated

import typer

from dialogue_server.settings import Settings
from empathos.cli.records import opened, with_store_flags

memories = typer.Typer(help="What the robot remembers of a participant.", no_args_is_help=True)

Pseudonym = Annotated[str, typer.Argument(help="The participant's.")]
MemoryId = Annotated[str, typer.Argument(help="Its id, from `empathos memories list`.")]
Text = Annotated[str, typer.Argument(help='In quotes, as in "Has a granddaughter called Mia."')]


@memories.command("list")
@with_store_flags
def list_memories(settings: Settings, pseudonym: Pseudonym) -> None:
    """Each one's id, date, source and text."""
    with opened(settings) as store:
        for memory in store.memories.of(pseudonym):
            source = f"{memory.session} turn {memory.turn}" if memory.session else "staff"
            print(f"{memory.id}  {memory.created_at:%Y-%m-%d}  {source}  {memory.text}")


@memories.command()
@with_store_flags
def add(settings: Settings, pseudonym: Pseudonym, text: Text) -> None:
    """Add one, and print its id. It needs their --memory consent."""
    with opened(settings) as store:
        print(store.memories.add(pseudonym, text).id)


@memories.command()
@with_store_flags
def correct(settings: Settings, pseudonym: Pseudonym, memory: MemoryId, text: Text) -> None:
    """Replace one's text. Any reply that quoted the old is erased."""
    with opened(settings) as store:
        store.memories.correct(pseudonym, memory, text)
    print("Corrected.")


@memories.command()
@with_store_flags
def delete(settings: Settings, pseudonym: Pseudonym, memory: MemoryId) -> None:
    """Erase one, and any reply that quoted it."""
    with opened(settings) as store:
        store.memories.delete(pseudonym, memory)
    print("Deleted.")
