"""Finding the few facts and memories that bear on what was said."""

from collections.abc import Sequence
from typing import Protocol


class Retriever(Protocol):
    def read_ahead(self, texts: Sequence[str]) -> None:
        return

    def relevant(self, said: str, texts: Sequence[str]) -> list[str]:
        """The best first."""
        return []


class NoRetriever(Retriever):
    pass
