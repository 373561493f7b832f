"""What a cause, and the graph's path from it, do for a writer that is told of them in a note."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from pydantic import BaseModel

from dialogue_server.conversation.engine import DEFAULT_ROBOT_NAME, Engine
from dialogue_server.conversation.pipeline.reply import Reply
from dialogue_server.conversation.utterance import Line, Utterance
from dialogue_server.training.corpora import Split
from dialogue_server.training.written import written_lines
from dialogue_server.writers.notes import worded_note
from dialogue_server.writers.protocol import Clauses, Request, Writer

_CASES = 40


class Ablated(BaseModel):
    """The replies to a conversation's last line, by what the note says beyond the feeling."""

    lines: list[str]  # the person's and the robot's in turn
    nothing: str
    cause: str
    path: str


class _Noting(Writer):
    def __init__(self, writer: Writer, variant: str) -> None:
        self._writer, self._variant, self.has_cause = writer, variant, False
        self.name, self.outside = writer.name, writer.outside

    def write(self, request: Request) -> Clauses:
        causes, earlier = request.finding.causes, len(request.script.exchanges)
        self.has_cause = bool(request.note and causes and all(c.turn <= earlier for c in causes))
        if not self.has_cause:
            return
        cause = f"{request.note} {worded_note('', '', causes[0].text)}"
        path = f"{cause}. Think of: {', '.join(causes[0].path)}" if causes[0].path else cause
        notes = {"nothing": request.note, "cause": cause, "path": path}
        yield from self._writer.write(replace(request, note=notes[self._variant]))


def ablate_causes(engine: Engine, split: Split) -> list[Ablated]:
    """Of the first cases that are noted as unhappy, and whose causes are all found earlier."""
    served = engine.writer

    def reply(lines: list[str], variant: str) -> str | None:
        session = engine.records.create(DEFAULT_ROBOT_NAME, None).id
        for said, answer in zip(lines[:-1:2], lines[1::2], strict=True):
            Reply(engine, session, Utterance(said, answer=Line(answer, "caller"))).complete()
        engine.writer = noting = _Noting(served, variant)
        turn = Reply(engine, session, Utterance(lines[-1])).complete()
        return turn.reply if noting.has_cause else None

    def cases() -> Iterator[Ablated]:
        for example in written_lines(f"held_out/earlier_causes_{split}"):
            lines = example.replace("[", "").replace("]", "").split(" | ")
            if cause := reply(lines, "cause"):
                nothing, path = (reply(lines, variant) or "" for variant in ("nothing", "path"))
                yield Ablated(lines=lines, nothing=nothing, cause=cause, path=path)

    try:
        return [*islice(cases(), _CASES)]
    finally:
        engine.writer = served
