"""One table, written as CSV for a spreadsheet and as JSON lines for a program."""

import csv
import json
import re
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

from dialogue_server.export.columns import TABLES, Subject

# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_LEFT_AS_TEXT = re.compile(
    r"\s*([=+\-@'#\uff1d\uff0b\uff0d\uff20].*|true|false"
    r"|(?=.*\d)([\d\s.,:/%$€£()+-]|(?<=\d)e|[ap]m"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+)++)\s*",
    re.IGNORECASE | re.DOTALL,
)


def as_text(cell: str) -> str:
    """To undo it, drop one leading apostrophe from any cell that has one."""
    return f"'{cell}" if _NOT_LEFT_AS_TEXT.fullmatch(cell) else cell


def open_csv(path: Path, files: ExitStack) -> Any:
    # Excel reads UTF-8 only if it begins with a byte-order mark.
    return csv.writer(
        files.enter_context(path.open("w", encoding="utf-8-sig", errors="replace", newline=""))
    )


class Sheet:
    def __init__(self, folder: Path, table: str, files: ExitStack) -> None:
        self._columns = TABLES[table]
        self._csv = open_csv(folder / f"{table}.csv", files)
        self._lines = files.enter_context((folder / f"{table}.jsonl").open("w", encoding="utf-8"))
        self._csv.writerow(column.name for column in self._columns)

    def add(self, subject: Subject) -> None:
        row = {column.name: _plain(column.value(subject)) for column in self._columns}
        self._lines.write(json.dumps(row) + "\n")
        self._csv.writerow(
            as_text(value.replace("\0", " ")) if value and column.kind == "text" else value
            for column, value in zip(self._columns, row.values(), strict=True)
        )


def write_dictionary(folder: Path) -> None:
    with ExitStack() as files:
        sheet = open_csv(folder / "dictionary.csv", files)
        sheet.writerow(["table", "column", "type", "meaning"])
        for table, columns in TABLES.items():
            sheet.writerows([table, column.name, column.kind, column.meaning] for column in columns)


def _plain(value: object) -> Any:
    return value.isoformat(timespec="milliseconds") if isinstance(value, datetime) else value
