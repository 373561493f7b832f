"""The last stage of a turn: the plan's clauses, or the writer's after the filter."""

from dataclasses import dataclass, field
from functools import partial

from dialogue_server.causality.explanation import Step
from dialogue_server.causality.finder import Finding
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.pipeline.analyse import Analysis
from dialogue_server.conversation.pipeline.plan import Plan
from dialogue_server.writers.filter import ReplyFilter
from dialogue_server.writers.protocol import Clauses, Request


@dataclass(frozen=True)
class Response:
    clauses: Clauses  # each is written when it is asked for
    steps: list[Step] = field(default_factory=list)  # how causes steered them, once they are done


def respond(
    engine: Engine, session_id: str, analysis: Analysis, finding: Finding, plan: Plan
) -> Response:
    if plan.clauses is not None:
        return Response(clause for clause in plan.clauses)
    feeling, script = analysis.feeling, analysis.script
    emotion = "sad" if plan.careful and feeling.valence < 0 else feeling.emotion
    allows = partial(engine.screen.allows, feeling=feeling, careful=plan.careful)
    guard = ReplyFilter(script.replies, emotion, allows, engine.max_sentences)
    # Nothing may draw the reply back to the details of a crisis.
    causes = Finding() if plan.careful else finding
    context = engine.context_of(session_id)
    request = Request(script, analysis.heard, feeling, emotion, causes, context, guard.accepts)
    return Response(guard.apply(engine.writer.write(request)), request.steps)
