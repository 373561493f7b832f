"""The robot's side: responses go out one at a time, in the order of their turns."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from weakref import WeakKeyDictionary

from dialogue_server.api.openai.realtime.response import Response
from dialogue_server.api.problems import FAULT
from dialogue_server.conversation.errors import NoSpeechError
from dialogue_server.conversation.events import Down, Speaking
from dialogue_server.conversation.turn_taking.coordinator import TurnManager
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn

_UNHEARD = {"type": "invalid_request_error", "message": "No speech was heard, or it was refused."}
_REMEMBERED = 4  # responses that are done, which a client may still truncate


class Speaker:
    def __init__(
        self,
        manager: TurnManager,
        clock: Callable[[], float],
        on_calls: Callable[[list[str]], None],
    ) -> None:
        """`on_calls` is given the ids of those that the client has been sent."""
        self._manager, self._clock, self._on_calls = manager, clock, on_calls
        self.open = deque[Response]()
        self.unspoken: list[PendingTurn] = []  # which only go on record
        self._done = deque[Response](maxlen=_REMEMBERED)
        self._causes = WeakKeyDictionary[PendingTurn, str]()  # of failures

    @property
    def to_voice(self) -> Response | None:
        """The response whose first unsaid clause waits for its sound."""
        return self.open[0] if self.open and self.open[0].aloud and self.open[0].unsaid else None

    @property
    def free_at(self) -> float:
        """When the client will have played what it has."""
        playing = (response.ends_at for response in self._all() if not response.stopped)
        return max([self._clock(), *playing])

    def is_coming(self, metadata: dict[str, str] | None) -> bool:
        """Whether the reply that a client asks for is on its way, and can carry that."""
        if not self.open:
            return bool(self._manager.microphone.turn) and not metadata
        last = self.open[-1]
        if metadata and (last.created or last.asked):
            return False
        last.asked, last.metadata = True, metadata or last.metadata
        return True

    def explain(self, turns: Iterable[PendingTurn], cause: str) -> bool:
        """Whether one of them has just failed, whose response will then give the cause."""
        failed = next((t for t in turns if _has_failed(t) and t not in self._causes), None)
        if failed:
            self._causes[failed] = cause
        return bool(failed)

    def truncate(self, item_id: str, audio_ms: int) -> list[Down]:
        if not (response := self._with_item(item_id)) or not response.aloud:
            return []
        response.truncated = True
        if audio_ms >= response.length_ms and response.done:
            return []
        return self._keep(response, response.clauses_begun_by(audio_ms))

    def withdraw(self, item_id: str) -> list[Down]:
        """A client deletes a reply of which it has played nothing. Later, it is only pruning."""
        response = self._with_item(item_id)
        if response and not response.truncated and self._clock() < response.ends_at:
            return self.truncate(item_id, 0)
        return []

    def restate(self, item_id: str, text: str) -> list[Down]:
        """A client with a voice of its own truncates a reply by giving its text again."""
        if not (response := self._with_item(item_id)) or response.aloud:
            return []
        kept = response.clauses_within(text)
        return self._keep(response, kept) if kept < len(response.clauses) else []

    def fail(self, response: Response) -> list[Down]:
        """Its voice has."""
        return self.stop(response, len(response.clauses), "failed", error=self._error(response))

    def play(self, response: Response, pcm: bytes) -> None:
        if response is self.to_voice:  # or it was cancelled while the sound was being made
            response.say(pcm, self.free_at)

    def report_playing(self) -> None:
        for response in self._all():
            response.report_playing(self._clock())
        for playback in filter(None, (turn.answer for turn in self.unspoken)):
            for clause in range(len(playback.sent)):
                playback.report(Speaking(clause=clause, state="finished"))
        self.unspoken = [turn for turn in self.unspoken if self._is_under_way(turn)]

    def cancel(self, reason: str, response_id: str | None = None) -> list[Down]:
        """Those that are done stay on record as they are, until the client truncates them."""
        events: list[Down] = []
        for response in [r for r in self.open if response_id in (None, r.id)]:
            events += self.stop(response, len(response.clauses), "cancelled", reason=reason)
        self.stop_playing()
        return events

    def stop_playing(self) -> None:
        for response in self._done:
            response.report_playing(math.inf)
            response.stopped = True

    def stop(self, response: Response, clauses: int, status: str, **details: object) -> list[Down]:
        """Its record keeps so many `clauses`."""
        response.stopped = response.cut = True
        if not response.done:
            self._close(response, status, **details)
        return self._manager.cut(response.pending, clauses)

    def review(self) -> None:
        """Send whatever the turn manager's work has made due."""
        for response in self._all():
            # It was interrupted by our estimate of the playing, which is not for records.
            if (playback := response.pending.answer) and playback.interrupted and not response.cut:
                playback.cut(len(response.clauses))
                response.stopped = response.cut = True
        while self.open:
            response = self.open[0]
            pending, playback = response.pending, response.pending.answer
            if response.turn or response.asked:
                response.create()
            while not response.aloud and response.unsaid and not response.stopped:
                response.say(b"", self._clock())
            if response.is_empty:
                self._close(response, "completed")
            elif _has_failed(pending):
                response.create()
                self._close(response, "failed", error=self._error(response))
            elif (playback and playback.failure) or not (
                playback or pending in self._manager.pending()
            ):
                self._close(response, "failed", error=_UNHEARD)
            elif response.stopped:
                self._close(response, "cancelled", reason="client_cancelled")  # or the operator
            elif playback and not playback.writing and not response.unsaid:
                self._close(response, "completed")
            else:
                break
        self.report_playing()

    def _close(self, response: Response, status: str, **details: object) -> None:
        """One that the client neither asked for nor knows of needs no ending."""
        self.open.remove(response)
        if response.clauses:
            self._done.append(response)
        if response.created or response.asked:
            response.finish(status, **details)
            self._on_calls([call.id for call in response.calls])
        response.done = True

    def _keep(self, response: Response, clauses: int) -> list[Down]:
        events = self.stop(response, clauses, "cancelled", reason="client_cancelled")
        response.keep_only(clauses)
        return events

    def _with_item(self, item_id: str) -> Response | None:
        return next((r for r in self._all() if r.item_id == item_id and r.clauses), None)

    def _error(self, response: Response) -> dict[str, str]:
        return {"type": "server_error", "message": self._causes.get(response.pending, FAULT)}

    def _is_under_way(self, turn: PendingTurn) -> bool:
        if playback := turn.answer:
            return playback.active and not playback.failure
        return turn in self._manager.pending()

    def _all(self) -> list[Response]:
        return [*self._done, *self.open]


def _has_failed(turn: PendingTurn) -> bool:
    return bool(turn.answer and turn.answer.failure not in (None, NoSpeechError))
