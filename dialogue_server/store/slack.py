"""Zeroing the slack space in SQLite's pages: https://www.sqlite.org/fileformat2.html#b_tree_pages.

When SQLite rebalances a b-tree, the rows that it moves stay behind in the unallocated middle of
their old pages. `secure_delete` misses those copies, and no statement can reach them.
"""

import logging
import os
import struct
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from weakref import WeakValueDictionary, finalize

log = logging.getLogger(__name__)

_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a b-tree page's first byte
_MOST_PAGES = 2**25  # from here on, a page of another kind can begin with such a byte
_AUTO_VACUUM = slice(52, 56)  # in the file's header. Its pointer maps begin so too.
_LOG_HEADER, _FRAME_HEADER = 32, 24  # bytes
_AT_ONCE = 1024  # pages in a read, since each call may have to wait for the GIL


class DatabaseFile:
    """Closing a file drops every POSIX lock that the process has on it, SQLite's among them.

    So a process opens each database only once, and each connection must keep hold of that object.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("r+b", buffering=0)
        finalize(self, self._file.close).atexit = False

    def zero_slack(self, page_size: int, only_of: Path | None) -> None:
        """In the pages that a write-ahead log holds, or else in all. Nothing else may be writing.

        No byte that SQLite uses changes, so neither a reader nor a crash can tell.
        """
        file = self._file
        count = file.seek(0, os.SEEK_END) // page_size
        file.seek(0)
        if count >= _MOST_PAGES or any(file.read(100)[_AUTO_VACUUM]):
            log.warning("Stray copies of rows cannot be zeroed: auto_vacuum is on, or it is huge")
            return
        pages = _logged_pages(only_of, page_size) if only_of else _pages(file, page_size)
        # The first page has only the schema.
        numbers = {number for number, page in pages if 1 < number <= count and _used_slack(page)}
        for number in sorted(numbers):
            start = file.seek((number - 1) * page_size)
            if slack := _used_slack(file.read(page_size)):
                file.seek(start + slack.start)
                file.write(bytes(len(slack)))
        if numbers:
            os.fsync(file.fileno())


_opened: WeakValueDictionary[tuple[int, int], DatabaseFile] = WeakValueDictionary()
_opening = threading.Lock()


def database_file(path: Path) -> DatabaseFile:
    status = path.stat()
    with _opening:
        if not (file := _opened.get(identity := (status.st_dev, status.st_ino))):
            file = _opened[identity] = DatabaseFile(path)
        return file


def _used_slack(page: bytes) -> range | None:
    """From the cell pointers to the cells, if it is a b-tree page and has anything there."""
    kind, cells, content = struct.unpack_from(">BxxHH", page)
    if kind not in _HEADER_SIZES:
        return None
    start, end = _HEADER_SIZES[kind] + 2 * cells, content or 2**16
    is_used = start < end <= len(page) and page[start:end] != bytes(end - start)
    return range(start, end) if is_used else None


def _pages(file: BinaryIO, page_size: int) -> Iterator[tuple[int, bytes]]:
    file.seek(0)
    return enumerate(_blocks(file, page_size), 1)


def _logged_pages(path: Path, page_size: int) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:  # on which SQLite takes no lock
        file.seek(_LOG_HEADER)
        for frame in _blocks(file, _FRAME_HEADER + page_size):
            yield int.from_bytes(frame[:4]), frame[_FRAME_HEADER:]


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    while chunk := file.read(size * _AT_ONCE):
        for start in range(0, len(chunk) - size + 1, size):
            yield chunk[start : start + size]
