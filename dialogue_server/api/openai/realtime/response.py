"""One reply as OpenAI's events, and an estimate of how much of it the client has played."""

import base64
from dataclasses import dataclass
from itertools import accumulate

from audio_affect.pcm import Resampler
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.prompting import call_item
from dialogue_server.api.openai.realtime.outbox import Outbox, message
from dialogue_server.api.openai.shared import Json, insight, new_id, tokens_in
from dialogue_server.conversation.engine import Engine
from dialogue_server.conversation.events import Speaking
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn
from dialogue_server.persona.tools import ToolCall

_BYTES_A_SECOND = 2 * VOICE_RATE
_DELTA_BYTES = _BYTES_A_SECOND // 2


@dataclass
class _Clause:
    text: str
    offset_ms: int  # in the response's audio
    starts_at: float
    ends_at: float


class Response:
    def __init__(
        self, engine: Engine, outbox: Outbox, pending: PendingTurn, rate: int | None, extra: Json
    ) -> None:
        """Without a sample `rate`, it is text."""
        self._engine, self._outbox, self._rate, self._extra = engine, outbox, rate, extra
        self.pending, self.aloud = pending, bool(rate)
        self.id, self.item_id = new_id("resp_"), new_id("item_")
        self.metadata: dict[str, str] | None = None
        self.clauses: list[_Clause] = []
        self.length_ms = 0
        self.asked = False  # for, by `response.create`
        self.is_empty = False  # as there was nothing to answer
        self.calls: list[ToolCall] = []  # that were sent
        self.created = self.done = False
        self.stopped = False  # playing
        self.cut = False  # on record
        self.truncated = False  # by the client, which has so said how much was heard
        self._before: str | None = None

    @property
    def turn(self) -> Turn | None:
        return self.pending.answer.reply.turn if self.pending.answer else None

    @property
    def unsaid(self) -> list[str]:
        """Written, and not yet sent."""
        return self.pending.answer.sent[len(self.clauses) :] if self.pending.answer else []

    @property
    def ends_at(self) -> float:
        return self.clauses[-1].ends_at if self.clauses else 0.0

    def create(self) -> None:
        if not self.created:
            self.created = True
            self._outbox.put("response.created", response=self._shown("in_progress", []))

    def say(self, pcm: bytes, at: float) -> None:
        """Send the next clause, which the client can play from that time."""
        assert self.turn
        text, seconds = self.unsaid[0], len(pcm) / _BYTES_A_SECOND
        if self.clauses:
            self._put_text("delta", delta=f" {text}")
        else:
            self._begin_item()
            self._put_text("delta", delta=text, empathos=self._extra | insight(self.turn))
        if pcm and self._rate != VOICE_RATE:
            pcm = Resampler(VOICE_RATE).feed(pcm)
        for start in range(0, len(pcm), _DELTA_BYTES):
            delta = base64.b64encode(pcm[start : start + _DELTA_BYTES]).decode()
            self._put_part("response.output_audio.delta", delta=delta)
        self.clauses.append(_Clause(text, self.length_ms, at, at + seconds))
        self.length_ms += round(1000 * seconds)

    def report_playing(self, now: float) -> None:
        """OpenAI's clients do not say what they play, so they are taken to play all, promptly."""
        if self.stopped or not (playback := self.pending.answer):
            return
        for number, clause in enumerate(self.clauses):
            if clause.starts_at <= now and not playback.has_begun(number):
                playback.report(Speaking(clause=number, state="started"))
            if clause.ends_at <= now and not playback.has_finished(number):
                playback.report(Speaking(clause=number, state="finished"))

    def clauses_begun_by(self, audio_ms: int) -> int:
        return sum(clause.offset_ms < audio_ms for clause in self.clauses)

    def clauses_within(self, text: str) -> int:
        """How many of them its first words begin."""
        starts = accumulate((len(clause.text.split()) for clause in self.clauses[:-1]), initial=0)
        return sum(start < len(text.split()) for start in starts)

    def keep_only(self, clauses: int) -> None:
        self._outbox.amend(self._item(self._text(clauses), "incomplete"))

    def finish(self, status: str = "completed", **details: object) -> None:
        self.create()
        self.done = True
        output = [self._end_item(status == "completed")] if self.clauses else []
        self.calls = self.turn.tool_calls if self.turn and status == "completed" else []
        for call in self.calls:
            output.append(self._call(call, len(output)))
        shown = self._shown(status, output) | {"status_details": {"type": status, **details}}
        shown["usage"] = _usage(*tokens_in(self._engine, self.turn, self._text()))
        extra = self._extra | (insight(self.turn) if self.turn else {})
        self._outbox.put("response.done", response=shown, empathos=extra)

    def _begin_item(self) -> None:
        item = message(self.item_id, "assistant", [], "in_progress")
        self._put_item("response.output_item.added", item)
        self._before = self._outbox.add_item(item)
        self._put_part("response.content_part.added", part=self._part(""))

    def _end_item(self, whole: bool) -> Json:
        text = self._text()
        if self.aloud:
            self._put_part("response.output_audio.done")
        self._put_text("done", **{"transcript" if self.aloud else "text": text})
        self._put_part("response.content_part.done", part=self._part(text))
        return self._done(self._item(text, "completed" if whole else "incomplete"), 0)

    def _call(self, call: ToolCall, index: int) -> Json:
        item = call_item(call) | {"object": "realtime.item"}
        begun = item | {"status": "in_progress", "arguments": ""}
        self._put_item("response.output_item.added", begun, index)
        self._before = self._outbox.add_item(begun)
        kind, put = "response.function_call_arguments", self._outbox.put
        address = {"response_id": self.id, "item_id": item["id"], "output_index": index}
        put(f"{kind}.delta", **address, call_id=call.id, delta=call.arguments)
        put(f"{kind}.done", **address, call_id=call.id, name=call.name, arguments=call.arguments)
        return self._done(item, index)

    def _done(self, item: Json, index: int) -> Json:
        self._outbox.amend(item)
        self._put_item("response.output_item.done", item, index)
        self._outbox.put("conversation.item.done", item=item, previous_item_id=self._before)
        return item

    def _text(self, clauses: int | None = None) -> str:
        return " ".join(clause.text for clause in self.clauses[:clauses])

    def _item(self, text: str, status: str) -> Json:
        return message(self.item_id, "assistant", [self._part(text, "output_")], status)

    def _part(self, text: str, prefix: str = "") -> Json:
        if self.aloud:
            return {"type": f"{prefix}audio", "transcript": text}
        return {"type": f"{prefix}text", "text": text}

    def _put_item(self, kind: str, item: Json, index: int = 0) -> None:
        self._outbox.put(kind, response_id=self.id, output_index=index, item=item)

    def _put_part(self, kind: str, **fields: object) -> None:
        address = {"response_id": self.id, "item_id": self.item_id}
        self._outbox.put(kind, **address, output_index=0, content_index=0, **fields)

    def _put_text(self, stage: str, **fields: object) -> None:
        channel = "output_audio_transcript" if self.aloud else "output_text"
        self._put_part(f"response.{channel}.{stage}", **fields)

    def _shown(self, status: str, output: list[Json]) -> Json:
        return {
            "id": self.id,
            "object": "realtime.response",
            "conversation_id": self._extra["session"],
            "status": status,
            "output": output,
            "output_modalities": ["audio" if self.aloud else "text"],
            "metadata": self.metadata,
        }


def _usage(asked: int, answered: int) -> Json:
    return {
        "input_tokens": asked,
        "output_tokens": answered,
        "total_tokens": asked + answered,
        "input_token_details": {"text_tokens": asked, "audio_tokens": 0, "cached_tokens": 0},
        "output_token_details": {"text_tokens": answered, "audio_tokens": 0},
    }
