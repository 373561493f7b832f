"""Reading a rating or A/B sheet as a rater's spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dialogue_server.training.causes.sheets import ASPECTS, CHOICE, ID, Key
from dialogue_server.training.spreadsheets import delimiter_of
from model_kit.errors import SetupError

_HEADINGS = (ID, CHOICE, *ASPECTS)
_SCORE = re.compile(r"([1-5])(?:[.,]0+)?"), "a whole number from 1 to 5"
_CHOICE = re.compile("(a|b|tie)"), "A, B or tie"


@dataclass(frozen=True)
class Sheet:
    kind: str
    text: str
    answers: dict[tuple[str, str], str]  # By id and column.
    blanks: int


def read_sheet(path: Path, key: Key) -> Sheet:
    try:
        # Ids and answers are ASCII, so it does no harm that other text may be misread.
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error
    if "\0" in text:
        raise SetupError(f"{path} is not plain text (.xlsx? UTF-16?): save it as CSV UTF-8.")
    delimiter = delimiter_of(text, _HEADINGS)
    start, header = _header(path, text, delimiter)
    kind, items = ("ab", key.pairs) if CHOICE in header else ("ratings", key.ratings)
    columns, (pattern, expected) = ((CHOICE,), _CHOICE) if kind == "ab" else (ASPECTS, _SCORE)
    for name in (ID, *columns):
        if (count := header.count(name)) != 1:
            raise SetupError(f"{path}, row {start}: {count} columns are headed {name!r}: need one.")
    if kind == "ab" and {*ASPECTS} <= {*header}:
        raise SetupError(f"{path}, row {start}: has both sheets' columns: save each by itself.")

    answers, rows = {}, dict[str, int]()
    for number, row in _rows(path, text, delimiter):
        where, cells = f"{path}, row {number}", dict(zip(header, row, strict=False))
        name, given = cells.get(ID, ""), {c: cells[c] for c in columns if cells.get(c)}
        if number <= start or row == header or not (name or given):
            continue
        if name not in items:
            fault = f"the key has no {kind} id {name[:40]!r}" if name else "the id is missing"
            raise SetupError(
                f"{where}: {fault}: restore the id, delete a row that was added, "
                "or give the key.json that was written with this sheet."
            )
        if (earlier := rows.setdefault(name, number)) != number:
            raise SetupError(f"{where}: repeats the id of row {earlier}: give each rater a file.")
        if any(row[len(header) :]):
            raise SetupError(f"{where}: has more cells than headings: remove the extra ones.")
        for column, cell in given.items():
            if not (match := pattern.fullmatch(cell)):
                raise SetupError(
                    f"{where}: {column} is {cell[:40]!r}: write {expected}, or nothing."
                )
            answers[name, column] = match[1]
    return Sheet(kind, text, answers, len(rows) * len(columns) - len(answers))


def _header(path: Path, text: str, delimiter: str) -> tuple[int, list[str]]:
    """The first row of headings. A title may precede it."""
    for number, row in _rows(path, text, delimiter):
        if len({*_HEADINGS} & {*row}) > 1:
            return number, row
    raise SetupError(
        f"{path}: no row has the headings {ID} and {CHOICE}, or {ID}, {', '.join(ASPECTS)}: "
        "restore them, and save it as CSV UTF-8."
    )


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Numbered as a spreadsheet shows them. Strict, or an open quote would swallow rows."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            yield number, [cell.strip().lower() for cell in row]
    except csv.Error as error:
        raise SetupError(
            f"{path}, row {number + 1}: broken quoting ({error}): save it again as CSV UTF-8."
        ) from error
