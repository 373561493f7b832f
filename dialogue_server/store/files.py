"""A home's files are its owner's alone, and one server's at a time."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dialogue_server.settings import Settings
from model_kit.errors import SetupError

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700


def opener(path: str, flags: int) -> int:
    """For `open`, to make a private file."""
    return os.open(path, flags, PRIVATE_FILE)


def make_private(*paths: Path) -> None:
    """Those that exist, and are ours to change."""
    for path in paths:
        with suppress(OSError):
            path.chmod(PRIVATE_FOLDER if path.is_dir() else PRIVATE_FILE)


@contextmanager
def sole_server(settings: Settings) -> Iterator[None]:
    """Servers on SQLite cannot hear each other, so a second would miss the first one's alarms."""
    with ExitStack() as held:
        try:
            if not settings.database:
                settings.home.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
                held.enter_context(FileLock(settings.home / "server.lock", 0, PRIVATE_FILE))
        except Timeout as error:
            raise SetupError(
                f"A server is already running on {settings.home}: stop it, or give another --home. "
                "Servers can share their records only on PostgreSQL."
            ) from error
        except OSError as error:
            raise SetupError(
                f"Cannot open {settings.home} ({error.strerror}): set --home to another folder."
            ) from error
        yield
