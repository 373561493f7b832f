"""The person's side: audio that is appended, and items that wait for `response.create`."""

from dataclasses import dataclass

import numpy as np

from audio_affect.pcm import Resampler
from audio_affect.sound import RATE, from_pcm
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.openai.realtime.messages import Item
from dialogue_server.api.openai.realtime.outbox import Outbox, message
from dialogue_server.api.openai.shared import Json, joined, new_id
from dialogue_server.conversation.errors import NoSpeechError, RefusedError
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn
from dialogue_server.conversation.utterance import Utterance
from dialogue_server.settings import Settings

_MOST_PENDING = 64  # parts


@dataclass
class _Speech:
    pending: PendingTurn
    item_id: str
    ended: bool = False


class Listener:
    def __init__(self, manager: TurnManager, outbox: Outbox, settings: Settings) -> None:
        self._manager, self._outbox, self._settings = manager, outbox, settings
        self._resampler, self._heard = Resampler(VOICE_RATE), 0  # samples
        self._buffer = bytearray()  # while turn detection is off
        self._pending: list[str | np.ndarray] = []
        self._pending_audio: str | None = None  # the item that its transcript will go to
        self._speeches: list[_Speech] = []  # that the client knows of, and has no transcript of

    def resampled(self, pcm: bytes) -> bytes:
        pcm = self._resampler.feed(pcm)
        self._heard += len(pcm) // 2
        return pcm

    def buffer(self, pcm: bytes) -> None:
        """Some clients append all along and clear at speech, so only a commit can be too long."""
        pcm = self.resampled(pcm)
        if len(self._buffer) <= 2 * RATE * self._settings.max_seconds:
            self._buffer += pcm

    def clear(self) -> None:
        self._buffer.clear()
        self._manager.microphone.drop()
        self._outbox.put("input_audio_buffer.cleared")

    def commit(self) -> None:
        if not self._buffer:
            raise RefusedError("The buffer holds no speech to commit.")
        pcm, self._buffer = bytes(self._buffer), bytearray()
        self._add([from_pcm(pcm)], item_id := new_id("item_"))
        self._outbox.commit_audio(item_id)

    def create(self, item: Item, extra: Json) -> None:
        item_id = item.id or new_id("item_")
        if item.role == "user":
            parts = [
                from_pcm(Resampler(VOICE_RATE).feed(part.audio)) if part.audio else part.text
                for part in item.content
            ]
            self._add(parts, item_id)
        content: list[Json] = [
            {"type": "input_audio"}
            if part.audio and item.role == "user"
            else {"type": "input_text", "text": part.text}
            for part in item.content
        ]
        self._outbox.add_item(message(item_id, item.role, content))
        self._outbox.events[-1]["empathos"] = extra

    @property
    def pending(self) -> Utterance | None:
        return joined(self._pending, self._settings) if self._pending else None

    def hand_over(self, pending: PendingTurn) -> None:
        """What was pending has become that turn."""
        if self._pending_audio:
            self._speeches.append(_Speech(pending, self._pending_audio, ended=True))
        self._pending, self._pending_audio = [], None

    def announce(self, pending: PendingTurn) -> None:
        microphone, item_id = self._manager.microphone, new_id("item_")
        length = microphone.endpointer.length if pending is microphone.turn else _length_of(pending)
        start_ms = self._ms(self._heard - length)
        self._outbox.put(
            "input_audio_buffer.speech_started", item_id=item_id, audio_start_ms=start_ms
        )
        self._speeches.append(_Speech(pending, item_id))

    def review(self) -> None:
        for speech in [s for s in self._speeches if s.pending is not self._manager.microphone.turn]:
            pending, playback = speech.pending, speech.pending.answer
            dropped = not playback and pending not in self._manager.pending()
            if not speech.ended:
                speech.ended, end_ms = True, self._ms(self._heard)
                self._outbox.put(
                    "input_audio_buffer.speech_stopped", item_id=speech.item_id, audio_end_ms=end_ms
                )
                if not dropped:
                    self._outbox.commit_audio(speech.item_id)
            if dropped or (playback and (playback.reply.turn or playback.failure)):
                self._speeches.remove(speech)
                self._transcribe(speech)

    def _transcribe(self, speech: _Speech) -> None:
        if not (playback := speech.pending.answer):
            return
        kind, turn = "conversation.item.input_audio_transcription", playback.reply.turn
        address = {"item_id": speech.item_id, "content_index": 0}
        if not turn and playback.failure is not NoSpeechError:
            self._outbox.put(f"{kind}.failed", **address, error={"type": "server_error"})
            return
        assert speech.pending.utterance
        words = turn.heard.removeprefix(speech.pending.utterance.preface).strip() if turn else ""
        usage = {"type": "duration", "seconds": _length_of(speech.pending) / RATE}
        self._outbox.put(f"{kind}.completed", **address, transcript=words, usage=usage)

    def _add(self, parts: list[str | np.ndarray], item_id: str) -> None:
        if len(self._pending) + len(parts) > _MOST_PENDING:
            raise RefusedError(f"{_MOST_PENDING} parts already wait: send response.create.")
        joined(parts, self._settings)
        joined(self._pending + parts, self._settings)
        self._pending += parts
        if not all(isinstance(part, str) for part in parts):
            self._pending_audio = item_id

    @staticmethod
    def _ms(samples: int) -> int:
        return max(samples, 0) * 1000 // RATE


def _length_of(pending: PendingTurn) -> int:
    return (
        0
        if not pending.utterance or pending.utterance.samples is None
        else len(pending.utterance.samples)
    )
