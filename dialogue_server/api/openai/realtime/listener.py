"""The person's side: audio that is appended, and its transcripts."""

from dataclasses import dataclass
from functools import cache

from audio_affect.pcm import Resampler
from audio_affect.sound import RATE, from_pcm
from dialogue_server.api.openai.errors import MistakeError
from dialogue_server.api.openai.realtime.configuration import Configuration
from dialogue_server.api.openai.realtime.inbox import Inbox
from dialogue_server.api.openai.realtime.outbox import Outbox, message
from dialogue_server.api.openai.shared import new_id
from dialogue_server.api.problems import FAULT
from dialogue_server.conversation.errors import NoSpeechError
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn
from dialogue_server.settings import Settings


@dataclass
class _Speech:
    pending: PendingTurn
    item_id: str
    ended: bool = False


class Listener:
    manager: TurnManager  # of the conversation under way

    def __init__(
        self, options: Configuration, inbox: Inbox, outbox: Outbox, settings: Settings
    ) -> None:
        self._options, self._inbox, self._outbox, self._settings = options, inbox, outbox, settings
        self._resampler_of, self._heard = cache(Resampler), 0  # samples
        self._buffer = bytearray()  # while turn detection is off
        self._speeches: list[_Speech] = []  # that the client knows of, and has no transcript of

    def resampled(self, pcm: bytes) -> bytes:
        pcm = self._resampler_of(self._options.input_rate).feed(pcm)
        self._heard += len(pcm) // 2
        return pcm

    def buffer(self, pcm: bytes) -> None:
        """Some clients append all along and clear at speech, so only a commit can be too long."""
        pcm = self.resampled(pcm)
        if len(self._buffer) <= 2 * RATE * self._settings.max_seconds:
            self._buffer += pcm

    def clear(self) -> None:
        self._buffer.clear()
        self.manager.microphone.drop()
        self._outbox.put("input_audio_buffer.cleared")

    def commit(self) -> None:
        if not self._buffer:
            cause = "The buffer holds no speech to commit."
            raise MistakeError(None, cause, "input_audio_buffer_commit_empty")
        pcm, self._buffer = bytes(self._buffer), bytearray()
        self._inbox.add_words(item_id := new_id("item_"), [from_pcm(pcm)])
        self._outbox.commit_audio(item_id)

    def hand_over(self, pending: PendingTurn, item_id: str | None) -> None:
        """That item's audio has become that turn."""
        if item_id:
            self._speeches.append(_Speech(pending, item_id, ended=True))

    def announce(self, pending: PendingTurn) -> None:
        microphone, item_id = self.manager.microphone, new_id("item_")
        length = microphone.endpointer.length if pending is microphone.turn else _length_of(pending)
        start_ms = self._ms(self._heard - length)
        self._outbox.put(
            "input_audio_buffer.speech_started", item_id=item_id, audio_start_ms=start_ms
        )
        self._speeches.append(_Speech(pending, item_id))

    def review(self) -> None:
        for speech in [s for s in self._speeches if s.pending is not self.manager.microphone.turn]:
            pending, playback = speech.pending, speech.pending.answer
            dropped = not playback and pending not in self.manager.pending()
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
            error = {"type": "server_error", "message": FAULT}
            self._outbox.put(f"{kind}.failed", **address, error=error)
            return
        assert speech.pending.utterance
        words = turn.heard.removeprefix(speech.pending.utterance.preface).strip() if turn else ""
        words = " ".join(words.split()[speech.pending.words_before :])  # if it rejoined a turn
        usage = {"type": "duration", "seconds": _length_of(speech.pending) / RATE}
        self._outbox.put(f"{kind}.completed", **address, transcript=words, usage=usage)
        content = [{"type": "input_audio", "transcript": words}]
        self._outbox.amend(message(speech.item_id, "user", content))

    @staticmethod
    def _ms(samples: int) -> int:
        return max(samples, 0) * 1000 // RATE


def _length_of(pending: PendingTurn) -> int:
    return (
        0
        if not pending.utterance or pending.utterance.samples is None
        else len(pending.utterance.samples)
    )
