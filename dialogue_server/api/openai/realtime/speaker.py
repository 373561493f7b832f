"""The robot's side: responses go out one at a time, in the order of their turns."""

import math
from collections import deque
from collections.abc import Callable

from dialogue_server.api.openai.realtime.response import Response
from dialogue_server.conversation.errors import NoSpeechError
from dialogue_server.conversation.events import Down
from dialogue_server.conversation.turn_taking.coordinator import TurnManager

FAILED = {"type": "server_error", "message": "The turn failed: an `error` event has the cause."}
_UNHEARD = {"type": "invalid_request_error", "message": "No speech was heard, or it was refused."}
_REMEMBERED = 4  # responses that are done, which a client may still truncate


class Speaker:
    def __init__(self, manager: TurnManager, clock: Callable[[], float]) -> None:
        self._manager, self._clock = manager, clock
        self.open = deque[Response]()
        self._done = deque[Response](maxlen=_REMEMBERED)

    @property
    def to_voice(self) -> Response | None:
        """The response whose first unsaid clause waits for its sound."""
        return self.open[0] if self.open and self.open[0].aloud and self.open[0].unsaid else None

    @property
    def free_at(self) -> float:
        """When the client will have played what it has."""
        playing = (response.ends_at for response in self._all() if not response.stopped)
        return max([self._clock(), *playing])

    def with_item(self, item_id: str) -> Response | None:
        return next((r for r in self._all() if r.item_id == item_id and r.clauses), None)

    def play(self, response: Response, pcm: bytes) -> None:
        if response is self.to_voice:  # or it was cancelled while the sound was being made
            response.say(pcm, self.free_at)

    def report_playing(self) -> None:
        for response in self._all():
            response.report_playing(self._clock())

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
            if playback and playback.failure and playback.failure is not NoSpeechError:
                self._close(response, "failed", error=FAILED)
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
        response.done = True

    def _all(self) -> list[Response]:
        return [*self._done, *self.open]
