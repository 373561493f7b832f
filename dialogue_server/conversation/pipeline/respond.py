"""The last stage of a turn: the plan's clauses, and the writer's after the filter."""

from collections.abc import Callable, Sequence
from functools import partial

from dialogue_server.affect.circumplex import NEUTRAL
from dialogue_server.causality.finder import Finding
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.knowledge import is_untold, knowledge_for
from dialogue_server.conversation.pipeline.analyse import Analysis
from dialogue_server.conversation.pipeline.plan import Plan
from dialogue_server.conversation.records import Session
from dialogue_server.conversation.summoning import summons
from dialogue_server.persona.tools import Tool
from dialogue_server.writers.filter import ReplyFilter
from dialogue_server.writers.notes import note_on
from dialogue_server.writers.protocol import Clauses, Report, Request


class Response:
    """Each of its `clauses` is written when it is asked for."""

    def __init__(
        self,
        engine: Engine,
        session: Session,
        analysis: Analysis,
        finding: Finding,
        plan: Plan,
        is_told: Callable[[], bool] = lambda: False,
    ) -> None:
        self._engine, self._session, self._analysis, self._plan = engine, session, analysis, plan
        self.report = Report()
        self.clauses = self._respond(finding, is_told)

    def _respond(self, finding: Finding, is_told: Callable[[], bool]) -> Clauses:
        plan = self._plan
        yield from plan.clauses
        if plan.if_told and is_told():
            yield from plan.if_told
        if plan.author == "agent":
            # Nothing may draw the reply back to the details of a crisis.
            yield from self._write(Finding() if plan.careful else finding)
        elif plan.safety:
            self.report.calls += summons(self._engine.retriever, self._analysis.heard, self._tools)
            if self.report.calls:
                yield from self._engine.words["summoning"]

    @property
    def _tools(self) -> Sequence[Tool]:
        """No call follows a result, whose text could otherwise order one."""
        may_call = self._plan.may_call and not self._analysis.aside.results
        return self._analysis.script.persona.tools if may_call else ()

    def _write(self, finding: Finding) -> Clauses:
        engine, analysis, careful = self._engine, self._analysis, self._plan.careful
        feeling, script = analysis.feeling, analysis.script
        emotion = "sad" if careful and feeling.valence < 0 else feeling.emotion
        allows = partial(engine.screen.allows, feeling=feeling, careful=careful)
        writer = engine.writer_for(self._session, careful)
        # The small writer runs on past its own question. Another's may be a joke's first half.
        is_small = writer is engine.small_writer
        knowledge = knowledge_for(engine, self._session, script, analysis.heard, writer)
        sources = [] if careful else knowledge.sources
        # Only the default writer needs hints. After an alarm, none may lighten the mood.
        hinted = not (is_small or writer.outside or careful)
        untold = hinted and is_untold(engine, script, analysis.heard)
        recalls = hinted and engine.understanding.asks_to_recall(analysis.heard)
        # Someone who asks again must be told again, whatever they feel.
        is_answered = untold or recalls or any(source.quotation for source in sources)
        restating = NEUTRAL if is_answered else emotion
        guard = ReplyFilter(script.replies, restating, allows, engine.max_sentences, is_small)
        self.report.writer = writer.name
        earlier = [said for said, _ in script.exchanges]
        reads_words = hinted and self._session.switches.affect != "voice"
        purposes = [tool.function.purpose for tool in self._tools if hinted]

        def accepts(clause: str) -> bool:
            """Nor may it ask what it has just been told."""
            asks = hinted and clause.endswith("?") and "?" not in analysis.heard
            is_deaf = asks and engine.retriever.answers(analysis.heard, clause)
            return not is_deaf and guard.accepts(clause)

        request = Request(
            script=script,
            said=analysis.heard,
            feeling=feeling,
            emotion=emotion,
            finding=finding,
            note=note_on(analysis.affect),
            context=engine.context_of(self._session.id),
            accepts=accepts,
            report=self.report,
            aside=analysis.aside,
            knowledge=knowledge.lines,
            sources=sources,
            is_untold=untold,
            asks_to_recall=recalls,
            subtext=engine.understanding.subtext(analysis.heard, earlier) if reads_words else {},
            tools=self._tools,
            request_odds=engine.understanding.request_odds(analysis.heard) if purposes else 0,
            wanted=engine.retriever.wanted(analysis.heard, purposes),
        )
        yield from guard.apply(writer.write(request), self._give_up)

    def _give_up(self) -> bool:
        """A call needs no words."""
        if not self.report.calls:
            self.report.writer = None
        return not self.report.calls
