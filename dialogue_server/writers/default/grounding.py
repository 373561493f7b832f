"""Answering from a fact or a memory in its own words, which can invent nothing.

Left alone, the model pleads ignorance of things in its prompt, and bends a near miss to fit.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dialogue_server.persona.retrieval import CERTAIN
from dialogue_server.text import clauses_of
from dialogue_server.writers.default.verifier import Verify
from dialogue_server.writers.filter import pleads_ignorance
from dialogue_server.writers.protocol import Request, Source

# Retrieval's score plus the verifier's, chosen on the validation questions.
_LIKELY, _POSSIBLE = 6.0, 3.0
_IGNORANT = ("I don't know", "I'm not sure")
_WANT_NO_FACT = ("asks_robot", "asks_fault", "asks_promise", "asks_joke", "asks_magic")
HEDGE = "I'm not sure, but here's what I do know."
UNTOLD = "I haven't been told"
LONG_SHOT = f"{UNTOLD} exactly, but here's what I do know."


class Grounding(NamedTuple):
    lines: Sequence[str]  # for the prompt
    source: Source | None = None  # that can be quoted
    opening: str = ""  # for the model to complete

    @property
    def needs_no_draft(self) -> bool:
        return bool(self.source and (self.source.score >= _LIKELY or self.opening))

    def replaces(self, draft: str) -> bool:
        """A long shot is better than "I don't know", and worse than any other reply."""
        return bool(self.source and pleads_ignorance(draft))


def ground(request: Request, verifier: Callable[[str], Verify]) -> Grounding:
    """Of the sources, the model is shown only the best, and only if that cannot be quoted."""
    if request.is_directed:
        return Grounding(request.knowledge)
    # Some questions share a fact's words and want no fact, as does "What pudding do you like?".
    wants_no_fact = sum(request.subtext.get(meaning, 0) for meaning in _WANT_NO_FACT)
    wants_no_fact *= not request.asks_to_recall
    least = _POSSIBLE if wants_no_fact <= 0.5 else CERTAIN
    # A local one is worth verifying all the same: "Can Mum stay?" looks like a plea.
    is_weighed = least < CERTAIN or request.is_untold
    sources = [source for source in request.sources if is_weighed or source.score >= CERTAIN]
    weighed = {source.line for source in sources}
    lines = [line for line in request.knowledge if line not in weighed]
    verified = _verified(request.said, sources, verifier)
    if request.asks_to_recall:  # the budgie's name is no guess at their own dog's
        facts = request.script.persona.facts
        verified = [each for each in verified if each.score >= CERTAIN or each.text not in facts]
    best = max(verified, key=lambda source: source.score, default=None)
    # Or it would say "Yes, there's one in the car park".
    opening = UNTOLD if request.is_untold and wants_no_fact <= 0.8 and not lines else ""
    if not best or best.score < min(least, _LIKELY):
        return Grounding(lines, opening=opening)
    may_quote = best.quotation and best.score >= least
    if may_quote and all(map(request.accepts, [*_clauses(best), best.quotation])):
        return Grounding(lines, best, opening)
    return Grounding([best.line, *lines] if best.line else lines)


def admission_in(clause: str, request: Request) -> str:
    """That a fact is not known, if it says so, without the guess that the model would add."""
    asks_fact = request.subtext.get("asks_fact", 0) > 0.5
    if clause.startswith(UNTOLD) or (asks_fact and clause.startswith(_IGNORANT)):
        return f"{re.split(',? but ', clause)[0].rstrip(',.!?')}."
    return ""


def quote(grounding: Grounding, request: Request) -> list[str]:
    assert grounding.source
    request.report.memories = grounding.source.memories
    return _clauses(grounding.source)


def _verified(said: str, sources: list[Source], verifier: Callable[[str], Verify]) -> list[Source]:
    """Each second look takes about a second, so none is taken once one is certain."""
    if not sources or sources[0].score >= CERTAIN:
        return sources[:1]
    verify, verified = verifier(said), []
    for source in sources:
        verified.append(source._replace(score=source.score + verify(source.text)))
        if verified[-1].score >= CERTAIN:
            break
    return verified


def _clauses(source: Source) -> list[str]:
    hedge = HEDGE if source.score >= _LIKELY else LONG_SHOT
    return ([] if source.score >= CERTAIN else [hedge]) + clauses_of(source.quotation)
