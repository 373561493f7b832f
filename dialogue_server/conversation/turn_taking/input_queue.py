"""The person's turns that have no reply yet: those that have ended, and the one being spoken."""

from collections import deque
from collections.abc import Callable
from itertools import takewhile

from dialogue_server.conversation.errors import RefusedError
from dialogue_server.conversation.events import Down, Error, Text
from dialogue_server.conversation.turn_taking.endpointing import Microphone
from dialogue_server.conversation.turn_taking.pending_turn import Danger, PendingTurn
from dialogue_server.conversation.utterance import Utterance, checked_text

MAX_WAITING, _MOST_SET_ASIDE = 8, 64
# A robot's own recogniser reports this soon after speech that the audio has already brought.
_SAME_SPEECH_SECONDS = 2.0


class InputQueue:
    def __init__(
        self, microphone: Microphone, max_characters: int, clock: Callable[[], float]
    ) -> None:
        self.microphone, self._max_characters, self._clock = microphone, max_characters, clock
        self.waiting = deque[PendingTurn]()
        # Neither gets a reply, unless the detector finds a cry for help in it.
        self.set_aside = deque[PendingTurn](maxlen=_MOST_SET_ASIDE)
        self.repeats = deque[PendingTurn](maxlen=MAX_WAITING)  # of speech that came as audio too

    def pending(self) -> list[PendingTurn]:
        """The earliest first."""
        return [*self.waiting, *filter(None, [self.microphone.turn])]

    def add(self, turns: list[PendingTurn]) -> list[Down]:
        room = max(MAX_WAITING - len(self.waiting), 0)
        self.waiting += turns[:room]
        for refused in turns[room:]:
            refused.discard_head_start()
            self.set_aside.append(refused)
        full = f"{MAX_WAITING} turns are already waiting: wait for a `turn`."
        return [Error(detail=full) for _ in turns[room:]]

    def add_text(self, message: Text) -> list[Down]:
        try:
            text = checked_text(message.text, self._max_characters)
        except RefusedError as refusal:
            return [Error(detail=str(refusal))]
        turn = PendingTurn.whole(Utterance(text=text), self._clock())
        since_speech = self._clock() - self.microphone.speech_heard_at
        if message.source == "recogniser" and since_speech <= _SAME_SPEECH_SECONDS:
            self.repeats.append(turn)
            return []
        return self.add([turn])

    def rush(self, turn: PendingTurn) -> None:
        """The ordinary turns before it are recorded, and not answered."""
        turn.danger = Danger.ALARMING
        turn.confirm()
        if turn not in self.waiting and len(self.waiting) < 2 * MAX_WAITING:
            self.waiting.append(turn)
        for earlier in takewhile(lambda other: other is not turn, self.waiting):
            if earlier.danger is not Danger.ALARMING:
                earlier.withdraw()

    def drop(self, turn: PendingTurn) -> None:
        if turn is self.microphone.turn:
            self.microphone.drop()
        else:
            self.waiting.remove(turn)
            turn.discard_head_start()

    def set_unfinished_aside(self) -> None:
        """Whatever is not known to be a whole turn."""
        for turn in self.pending():
            if turn is self.microphone.turn or turn.over:
                self.drop(turn)
                self.set_aside.append(turn)
