"""CSV files as spreadsheets save them."""

import csv
from collections.abc import Collection

_SNIFFED = 2000  # characters


def delimiter_of(text: str, headings: Collection[str]) -> str:
    """From the line with most of the `headings`, since a title may stand above them."""
    line = max(text.casefold().split("\n"), key=lambda row: sum(name in row for name in headings))
    try:
        return csv.Sniffer().sniff(line[:_SNIFFED], ",;\t|").delimiter
    except csv.Error:  # a single column, which the caller will find wanting
        return ","
