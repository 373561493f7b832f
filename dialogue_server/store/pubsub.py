"""Messages among the servers that share a PostgreSQL, by LISTEN and NOTIFY. None is kept."""

from collections.abc import Iterable, Iterator

from sqlalchemy import text

from dialogue_server.store.database import Database, StorageError

_PIECE = 1900  # characters of up to 4 bytes, where a notification holds 8,000
_LAST, _MORE = "$", "+"
_QUIET_SECONDS = 1.0
_NOTIFY = text(
    "SELECT pg_notify(channel, piece) "
    "FROM unnest(CAST(:channels AS text[]), CAST(:pieces AS text[])) AS t (channel, piece)"
)


def post(database: Database, messages: Iterable[tuple[str, str]]) -> None:
    """Each is a channel and a text. They arrive together, and in order."""
    channels: list[str] = []
    pieces: list[str] = []
    for channel, message in messages:
        for start in range(0, len(message), _PIECE):
            mark = _MORE if start + _PIECE < len(message) else _LAST
            channels.append(channel)
            # Numbered, because PostgreSQL drops a transaction's repeated notifications.
            pieces.append(f"{mark}{len(pieces)} {message[start : start + _PIECE]}")
    with database.writing(durable=False) as connection:
        connection.execute(_NOTIFY, {"channels": channels, "pieces": pieces})


def listen(database: Database, *channels: str) -> Iterator[str | None]:
    """Gives None as soon as it listens, and then each message, until the database is closed."""
    import psycopg

    with database.own_connection() as connection:
        try:
            for channel in channels:
                connection.execute(f"LISTEN {channel}")
            yield None
            message = ""
            while not database.closed.is_set():
                for notice in connection.notifies(timeout=_QUIET_SECONDS):
                    message += notice.payload.partition(" ")[2]
                    if notice.payload.startswith(_LAST):
                        yield message
                        message = ""
        except psycopg.OperationalError as error:
            raise StorageError("The connection to the database was lost.") from error
