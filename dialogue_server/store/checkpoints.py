"""Moving SQLite's write-ahead log into its file, with no stray copy of any row left in either.

Only pages that are in the log can have gained one, so the cost is that of the latest changes. That
holds while every checkpoint is made here, which then marks the file's modification time. After
another program's checkpoint, or a crash in one of ours, the mark is gone and every page is read.
"""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from dialogue_server.store.slack import DatabaseFile, database_file

_MARK, _MARKED_DIGITS = 7_391_300, 10**7  # nanoseconds


def log_size(path: Path) -> int:
    try:
        return _log_of(path).stat().st_size
    except FileNotFoundError:
        return 0


def is_marked(path: Path) -> bool:
    return path.stat().st_mtime_ns % _MARKED_DIGITS == _MARK


def checkpoint(path: Path) -> bool:
    """Whether the log is now empty. It waits for no reader or writer."""
    try:
        return _checkpoint(path, database_file(path))
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            return False
        raise


def _checkpoint(path: Path, file: DatabaseFile) -> bool:
    # Not the pool's: these two keep pages in their caches, with the slack that those had before.
    with closing(_connect(path)) as writer, closing(_connect(path)) as reader:
        writer.execute("BEGIN IMMEDIATE")
        if not _copy_log(path, file, reader):
            return False
        # While this reads the file alone, the log can be emptied, but nothing more copied from it.
        reader.execute("BEGIN")
        reader.execute("PRAGMA schema_version").fetchall()
        writer.execute("ROLLBACK")
        # It also makes every other connection drop its cache.
        (is_busy, *_) = writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_busy


def _copy_log(path: Path, file: DatabaseFile, connection: sqlite3.Connection) -> bool:
    """Under the write lock. Whether no reader has held any of it back."""
    was_marked = is_marked(path)
    connection.execute("PRAGMA synchronous = FULL")
    is_busy, logged, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    if is_busy:  # with another program's checkpoint
        return False
    if is_whole := copied == logged:
        (page_size,) = connection.execute("PRAGMA page_size").fetchone()
        file.zero_slack(page_size, _log_of(path) if was_marked else None)
    if is_whole or was_marked:  # a log that is partly copied is kept, and still names its pages
        _mark(path)
    return bool(is_whole)


def _mark(path: Path) -> None:
    status = path.stat()
    modified = status.st_mtime_ns - (status.st_mtime_ns - _MARK) % _MARKED_DIGITS
    with suppress(PermissionError):  # unmarked, it is only slower
        os.utime(path, ns=(status.st_atime_ns, modified))


def _connect(path: Path) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(address, timeout=0, isolation_level=None, uri=True)


def _log_of(path: Path) -> Path:
    return Path(f"{path.resolve()}-wal")
