"""The person's turns that have no reply yet: those that have ended, and the one being spoken."""

from collections import deque
from collections.abc import Callable

from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import Down, Error, Text
from dialogue_server.conversation.turn_taking.endpointing import Microphone
from dialogue_server.conversation.turn_taking.pending_turn import PendingTurn
from dialogue_server.conversation.utterance import Utterance, checked_text

MAX_WAITING = 8
# A robot's own recogniser reports this soon after speech that the audio has already brought.
_SAME_SPEECH_SECONDS = 2.0


class InputQueue:
    def __init__(
        self, microphone: Microphone, max_characters: int, clock: Callable[[], float]
    ) -> None:
        self.microphone, self._max_characters, self._clock = microphone, max_characters, clock
        self.waiting = deque[PendingTurn]()

    def pending(self) -> list[PendingTurn]:
        """The earliest first."""
        return [*self.waiting, *filter(None, [self.microphone.turn])]

    def add(self, turns: list[PendingTurn]) -> list[Down]:
        room = MAX_WAITING - len(self.waiting)
        self.waiting += turns[:room]
        for refused in turns[room:]:
            refused.discard_head_start()
        full = f"{MAX_WAITING} turns are already waiting: wait for a `turn`."
        return [Error(detail=full) for _ in turns[room:]]

    def add_text(self, message: Text) -> list[Down]:
        try:
            text = checked_text(message.text, self._max_characters)
        except RefusedError as refusal:
            return [Error(detail=str(refusal))]
        since_speech = self._clock() - self.microphone.speech_heard_at
        if message.source == "recogniser" and since_speech <= _SAME_SPEECH_SECONDS:
            return []
        return self.add([PendingTurn.whole(Utterance(text=text), self._clock())])

    def drop(self, turn: PendingTurn) -> None:
        if turn is self.microphone.turn:
            self.microphone.drop()
        else:
            self.waiting.remove(turn)
            turn.discard_head_start()

    def drop_unfinished(self) -> None:
        """Whatever is not known to be a whole turn."""
        for turn in self.pending():
            if turn is self.microphone.turn or turn.over:
                self.drop(turn)
