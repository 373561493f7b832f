"""Text for an SVG, which neither wraps nor measures it."""

import html

_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"
# In ems, generous enough for the widest of the usual sans-serif fonts.
_WIDTHS = {
    **dict.fromkeys("abcdeghknopqsuvxyz0123456789?", 0.64),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZ", 0.79),
    **dict.fromkeys("fijlrtI .,:;!'-()", 0.4),
}
_WIDEST = 1.05


def escaped(text: str) -> str:
    return html.escape(_printable(text))


def wrapped(text: str, ems: float, most: int, keep_end: bool = False) -> list[str]:
    """At `most` so many lines, with an ellipsis where the text is cut."""
    rest, lines = _printable(text)[:: -1 if keep_end else 1], list[str]()
    while rest and len(lines) < most:
        end = _fitting(rest, ems)
        if end == len(rest):
            lines.append(rest)
        elif len(lines) == most - 1:
            lines.append(rest[: _fitting(rest, ems - _WIDEST)].rstrip() + _ELLIPSIS)
        else:
            end = space if (space := rest.rfind(" ", 0, end + 1)) > 0 else end
            lines.append(rest[:end])
        rest = rest[end:].lstrip()
    if not keep_end:
        return lines
    whole = wrapped(text, ems, most + 1)
    return whole if len(whole) <= most else [line[::-1] for line in reversed(lines)]


def _fitting(text: str, ems: float) -> int:
    for count, letter in enumerate(text):
        if (ems := ems - _WIDTHS.get(letter, _WIDEST)) < 0:
            return count
    return len(text)


def _printable(text: str) -> str:
    """XML has no way to write most control characters, so they are spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))
