"""The papers' agent as a writer, with GREC's decoder to steer it by the feeling's causes."""

from dialogue_server.agent.agent import Agent
from dialogue_server.causality.reasoner import Reasoner
from dialogue_server.text import clauses_of
from dialogue_server.writers.protocol import Clauses, Request, Writer


class SmallWriter(Writer):
    name = "small"

    def __init__(self, agent: Agent, reasoner: Reasoner | None) -> None:
        self._agent, self.reasoner = agent, reasoner

    def write(self, request: Request) -> Clauses:
        if not request.said:  # it has learned only to answer a person
            return
        facts = [fact for fact in request.knowledge[:1] if fact in request.script.persona.facts]
        if facts and "?" in request.said and request.accepts(facts[0]):
            yield from clauses_of(facts[0])  # it cannot put a fact in its own words
            return
        guide = self.reasoner.guide(request.finding) if self.reasoner else None
        decoder = self._agent.reply(
            request.context, request.script, request.said, request.emotion, request.accepts, guide
        )
        try:
            yield from decoder.clauses()
        finally:  # so that no clause waits for it
            if guide:
                request.report.steps.extend(guide.steps(decoder.tokens))
