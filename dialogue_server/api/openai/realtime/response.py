"""One reply as OpenAI's events, and an estimate of how much of it the client has played."""

import base64
from dataclasses import dataclass

from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.realtime.outbox import Outbox, message
from dialogue_server.api.openai.shared import Json, insight, new_id
from dialogue_server.conversation.events import Speaking
from dialogue_server.conversation.records import Turn
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn

_BYTES_A_SECOND = 2 * VOICE_RATE
_DELTA_BYTES = _BYTES_A_SECOND // 2


@dataclass
class _Clause:
    text: str
    offset_ms: int  # in the response's audio
    starts_at: float
    ends_at: float


class Response:
    def __init__(self, outbox: Outbox, pending: PendingTurn, aloud: bool, extra: Json) -> None:
        self.pending, self.aloud, self._outbox, self._extra = pending, aloud, outbox, extra
        self.id, self.item_id = new_id("resp_"), new_id("item_")
        self.metadata: dict[str, str] | None = None
        self.clauses: list[_Clause] = []
        self.length_ms = 0
        self.asked = False  # for, by `response.create`
        self.created = self.done = False
        self.stopped = False  # playing
        self.cut = False  # on record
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

    def finish(self, status: str = "completed", **details: object) -> None:
        self.create()
        self.done = True
        output = [self._end_item(status == "completed")] if self.clauses else []
        shown = self._shown(status, output) | {"status_details": {"type": status, **details}}
        extra = self._extra | (insight(self.turn) if self.turn else {})
        self._outbox.put("response.done", response=shown, empathos=extra)

    def _begin_item(self) -> None:
        item = message(self.item_id, "assistant", [], "in_progress")
        self._put_item("response.output_item.added", item)
        self._before = self._outbox.add_item(item)
        self._put_part("response.content_part.added", part=self._part(""))

    def _end_item(self, whole: bool) -> Json:
        text = " ".join(clause.text for clause in self.clauses)
        if self.aloud:
            self._put_part("response.output_audio.done")
        self._put_text("done", **{"transcript" if self.aloud else "text": text})
        self._put_part("response.content_part.done", part=self._part(text))
        content = [self._part(text, "output_")]
        item = message(self.item_id, "assistant", content, "completed" if whole else "incomplete")
        self._put_item("response.output_item.done", item)
        self._outbox.put("conversation.item.done", item=item, previous_item_id=self._before)
        return item

    def _part(self, text: str, prefix: str = "") -> Json:
        if self.aloud:
            return {"type": f"{prefix}audio", "transcript": text}
        return {"type": f"{prefix}text", "text": text}

    def _put_item(self, kind: str, item: Json) -> None:
        self._outbox.put(kind, response_id=self.id, output_index=0, item=item)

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
