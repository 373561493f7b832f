"""A writer's sentence before a script's words."""

from collections.abc import Iterable, Iterator


def before(written: Iterable[str], scripted: tuple[str, ...]) -> Iterator[str]:
    """A question of the writer's is left out, since the script goes on without its answer."""
    for clause in written:
        if not (scripted and "?" in clause):
            yield clause
        if scripted and not clause.endswith(","):
            break
    yield from scripted
