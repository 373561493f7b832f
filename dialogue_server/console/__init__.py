"""The browser console: plain modules, served as they are."""

from pathlib import Path

PAGES = Path(__file__).with_name("pages")
