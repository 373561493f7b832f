"""Read ConceptNet's English assertions in a stream, from the official file or from an extract."""

import gzip
import logging
import math
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from model_kit.errors import SetupError

log = logging.getLogger(__name__)

EXTRACT = "edges_en.tsv.gz"

_EXTRACT_HEADER = "relation\thead\ttail\tweight"
_ENGLISH = "/c/en/"
_WEIGHT = re.compile(r'"weight": *([^,}]+)')

# ConceptNet's name for the relation, two terms with spaces between their words, and the weight.
Row = tuple[str, str, str, float]


def english_rows(path: Path) -> Iterator[Row]:
    parse, number = _official, 0
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if number % 2_000_000 == 0:
                    log.info("Read %d million lines", number // 1_000_000)
                if number == 1 and line.strip() == _EXTRACT_HEADER:
                    parse = _extract
                elif not line.isspace() and (row := parse(line)):
                    if not math.isfinite(row[3]):
                        raise ValueError("a weight is not a number")
                    yield row
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise SetupError(f"Cannot read {path} ({error}): replace it, or delete it.") from error
    except ValueError as error:
        raise SetupError(
            f"Line {number} of {path} is not a ConceptNet assertion: replace it, or delete it."
        ) from error


def _extract(line: str) -> Row:
    relation, head, tail, weight = line.split("\t")
    return relation, head, tail, float(weight)


def _official(line: str) -> Row | None:
    _, relation, head, tail, details = line.split("\t")
    if not (head.startswith(_ENGLISH) and tail.startswith(_ENGLISH)):
        return None
    # Parsing the whole of the JSON would take longer than all the rest.
    if not (weight := _WEIGHT.search(details)):
        raise ValueError("no weight")
    return relation.removeprefix("/r/"), _term(head), _term(tail), float(weight[1])


def _term(address: str) -> str:
    """From "/c/en/ice_cream/n/wn/food", "ice cream"."""
    return address.split("/", 4)[3].replace("_", " ")
