"""The robot's side of a stream: a reply on its way out, and how much of it has been spoken."""

from collections import deque
from collections.abc import Callable

from dialogue_server.conversation.events import Down, Say, Speaking, TurnDone
from dialogue_server.conversation.pipeline.reply import Reply

_CHARACTERS_A_SECOND = 15
# A robot that has not reported for this many times a clause's length has stopped saying it.
_SLOWEST, _SLACK_SECONDS = 3, 3.0


class Playback:
    def __init__(self, reply: Reply, clock: Callable[[], float], reported: bool) -> None:
        """Unless its progress is `reported`, the robot is taken to say each clause at once."""
        self.reply, self.reported, self._clock = reply, reported, clock
        self.sent: list[str] = []
        self.writing = True  # until its `turn` has gone out
        self.held = self.interrupted = False
        self.failure: type[Exception] | None = None
        self._begun = self._finished = 0
        self._news_at = clock()
        self.spoke_at: float | None = None

    @property
    def talking(self) -> bool:
        seconds = _SLOWEST * self._seconds_left() + _SLACK_SECONDS
        overdue = not self.held and self._clock() > self._news_at + seconds
        return self.reported and self._finished < len(self.sent) and not overdue

    @property
    def heard_out(self) -> bool:
        return self.reported and not self.writing and self._finished >= len(self.sent) > 0

    @property
    def misrecorded(self) -> bool:
        """The robot is overdue with clauses that it never began, or has begun them after all."""
        if self.writing or self.interrupted or not self.reported:
            return False
        begun, recorded = self.clauses_begun, len(self.reply.clauses)
        return begun > recorded or (begun < recorded and not self.talking)

    @property
    def active(self) -> bool:
        return not self.interrupted and (self.writing or self.talking)

    @property
    def asking(self) -> bool:
        """Whether the robot has reached a question, which always ends its reply."""
        return bool(self.sent) and self.clauses_begun == len(self.sent) and "?" in self.sent[-1]

    @property
    def clauses_begun(self) -> int:
        return min(self._begun, len(self.sent)) if self.reported else len(self.sent)

    @property
    def next_clause_due(self) -> float:
        """With half of what is left to say in hand."""
        return self._news_at + self._seconds_left() / 2

    @property
    def clause_in_the_air(self) -> int:
        """The earliest whose echo could still arrive."""
        return max(self._finished - 1, 0)

    def said_from(self, clause: int) -> str:
        """With one that is not yet reported, since a report may come after its sound."""
        return " ".join(self.sent[clause : self.clauses_begun + 1])

    def has_begun(self, clause: int) -> bool:
        return clause < self._begun

    def has_finished(self, clause: int) -> bool:
        return clause < self._finished

    def interrupt(self) -> None:
        unspoken = self.reported and self._finished < len(self.sent)
        self.interrupted |= self.writing or unspoken
        self.held = False

    def cut(self, clauses: int) -> bool:
        """Interrupt it in hindsight. Whether that changes what its record should say."""
        self._begun = clauses
        changed = not self.interrupted or self._begun < len(self.reply.clauses)
        self.interrupted, self.held = True, False
        return changed

    def resume(self) -> None:
        self.held, self._news_at = False, self._clock()

    def wait_on(self) -> None:
        """The robot is still busy with an earlier reply."""
        self._news_at = self._clock()

    def correction(self) -> Callable[[], TurnDone]:
        """The work that puts on record only what the robot began."""
        reply, begun = self.reply, self.clauses_begun
        whole = not self.interrupted and begun == len(self.sent)
        reply.clauses[:] = (
            self.sent[:begun] if begun > len(reply.clauses) else reply.clauses[:begun]
        )
        return lambda: TurnDone(turn=reply.complete()) if whole else reply.cut_short(begun)

    def report(self, message: Speaking) -> None:
        self.reported = True
        if self.reply.turn and message.turn in (None, self.reply.turn.index):
            if not self._begun and message.state == "started":
                self.spoke_at = self._clock()
            self._begun = max(self._begun, message.clause + 1)
            if message.state == "finished":
                self._finished = max(self._finished, message.clause + 1)
            self._news_at = self._clock()

    def send(self, events: list[Down]) -> list[Down]:
        """Those of the reply's `events` that are still wanted."""
        if self.interrupted:
            return [event for event in events if not isinstance(event, Say | TurnDone)]
        for event in events:
            if isinstance(event, Say):
                self.sent.append(event.text)
                self._news_at = self._clock()
                self.spoke_at = self._news_at if self.spoke_at is None else self.spoke_at
            self.writing &= not isinstance(event, TurnDone)
        return events

    def _seconds_left(self) -> float:
        return sum(map(len, self.sent[self._finished :])) / _CHARACTERS_A_SECOND


class Playbacks:
    """The reply in hand, and earlier ones that are on record as more than was heard."""

    def __init__(self, clock: Callable[[], float], reported: bool) -> None:
        self._clock, self._reported = clock, reported
        self.current: Playback | None = None
        self._overstated = deque[Playback]()
        self._still_talking: list[Playback] = []  # earlier ones, which the current one waits behind

    @property
    def active(self) -> Playback | None:
        return self.current if self.current and self.current.active else None

    @property
    def writing(self) -> bool:
        return bool(self.current and self.current.writing)

    @property
    def held(self) -> bool:
        return bool(self.current and self.current.held)

    def begin(self, reply: Reply) -> Playback:
        earlier = [*self._still_talking, *filter(None, [self.current])]
        self._still_talking = [playback for playback in earlier if playback.active]
        self.current = Playback(reply, self._clock, self._reported)
        return self.current

    def report(self, message: Speaking) -> None:
        self._reported = True
        earlier = self._still_talking if message.turn else []
        for playback in [*earlier, *filter(None, [self.current])]:
            playback.report(message)
            if playback.talking:
                playback.wait_on()

    def interrupt(self) -> None:
        for playback in self._still_talking:
            if playback.active:
                playback.interrupt()
                self._overstated.append(playback)
        self._still_talking.clear()
        if self.current:
            self.current.interrupt()

    def cut(self, playback: Playback, clauses: int) -> None:
        overstated = playback.cut(clauses)
        if overstated and playback is not self.current and playback not in self._overstated:
            self._overstated.append(playback)

    def fail(self, failure: Exception) -> None:
        if self.current:
            self.current.failure, self.current = type(failure), None

    def next_to_correct(self) -> Playback | None:
        # An interruption waits for the reading, so that what the person said is on record.
        if self.current and self.current.interrupted and self.current.reply.turn:
            self._overstated.append(self.current)
            self.current = None
        if self._overstated:
            return self._overstated.popleft()
        playbacks = [*self._still_talking, *filter(None, [self.current])]
        return next((playback for playback in playbacks if playback.misrecorded), None)
