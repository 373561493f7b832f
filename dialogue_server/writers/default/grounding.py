"""Answering from a fact or a memory in its own words, which can invent nothing.

Left alone, the model pleads ignorance of things in its prompt, and bends a near miss to fit.
"""

import re
from collections.abc import Sequence

from dialogue_server.causality.concepts import content_words
from dialogue_server.text import clauses_of
from dialogue_server.writers.protocol import Request, Source

# In retrieval's scores, chosen on the validation questions.
_CERTAIN, _SURE, _LIKELY = 9.0, 7.0, 3.0
_WANT_NO_FACT = ("asks_robot", "asks_fault", "asks_promise", "asks_joke", "asks_magic")
_HEDGE = "I'm not sure, but this may help."
_PLEADS_IGNORANCE = re.compile(r"\bI (haven't|don't|can't)\b")


def sources_for(request: Request) -> Sequence[Source]:
    """Some questions share a fact's words and want no fact, as does "What pudding do you like?"."""
    wants_no_fact = sum(request.subtext.get(meaning, 0) for meaning in _WANT_NO_FACT) > 0.5
    return [s for s in request.sources if s.score >= _CERTAIN or not wants_no_fact]


def at_once(sources: Sequence[Source]) -> Source | None:
    """An answer so plain that the model need not be asked."""
    return sources[0] if sources and sources[0].score >= _CERTAIN else None


def in_place_of(draft: str, said: str, sources: Sequence[Source]) -> Source | None:
    """None if the `draft` of a first clause should stand."""
    if not sources:
        return None
    best = sources[0]
    if _PLEADS_IGNORANCE.search(draft):
        return best if best.score >= _LIKELY else None
    new = {*content_words(draft)} - {*content_words(said), "told", "tell"}

    def drawn_from(source: Source) -> int:
        return len(new & {*content_words(source.quotation)})

    if drawn_from(used := max(sources, key=drawn_from)):
        return used
    return best if best.score >= _SURE else None


def quote(source: Source | None, request: Request) -> list[str]:
    """Its clauses, or none if the filter would stop short of their end."""
    if not source:
        return []
    clauses = ([] if source.score >= _SURE else [_HEDGE]) + clauses_of(source.quotation)
    if not all(map(request.accepts, [*clauses, source.quotation])):
        return []
    request.report.memories = source.memories
    return clauses
