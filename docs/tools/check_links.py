"""Check every link and picture in the Markdown files: its file, and its heading if it names one."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


def targets(page: Path) -> Iterator[str]:
    for block in MarkdownIt().parse(page.read_text("utf-8")):
        for token in block.children or []:
            if target := token.attrs.get("href") or token.attrs.get("src"):
                yield str(target)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    tokens = MarkdownIt().parse(page.read_text("utf-8"))
    titles = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken(page: Path) -> Iterator[str]:
    for target in targets(page):
        if (url := urlsplit(target)).scheme:
            continue
        file = page.parent / unquote(url.path) if url.path else page
        if not file.exists():
            yield f"{page}: there is no {url.path}"
        elif url.fragment and url.fragment not in anchors(file):
            yield f"{page}: {file.name} has no heading #{url.fragment}"


if __name__ == "__main__":
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    sys.exit("\n".join(fault for page in pages for fault in broken(page)) or None)
