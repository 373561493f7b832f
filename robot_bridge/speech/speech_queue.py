"""Clauses, spoken one at a time, each with its gesture."""

import collections
import functools
import re

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.audio.echo import EchoGate
    from robot_bridge.manner import Manner
    from robot_bridge.naoqi.body import Body

_WORDS_WORTH_SKIPPING = 3  # with fewer said, it is more natural to begin again


class Clause(object):
    def __init__(self, text, manner, address=None, yields=False):
        # type: (str, Manner, dict[str, int] | None, bool) -> None
        """`address` is its turn and number, if the server awaits news of it, and so can stop it.

        One that `yields` is dropped for any voice, without asking the server.
        """
        self.text, self.manner, self.address, self.yields = text, manner, address, yields
        self._words = text.split()
        self._reached = 0
        self.sounded = False
        self.index = None  # type: int | None  # of its turn, if it is part of a reply
        self.private = False  # for its conversation's person alone
        self.played = []  # type: list[str]  # gestures; the clauses of a reply share the list
        self.on_played = lambda: None  # type: Callable[[], None]

    @property
    def is_reply(self):
        # type: () -> bool
        return self.index is not None

    @property
    def rest(self):
        # type: () -> str
        skipped = self._reached if self._reached >= _WORDS_WORTH_SKIPPING else 0
        return " ".join(self._words[skipped:])

    def reach(self, word):
        # type: (str) -> None
        # Only a little way ahead: events can be lost or swapped, and words recur.
        ahead = [_letters(later) for later in self._words[self._reached : self._reached + 3]]
        if _letters(word) in ahead:
            self._reached += ahead.index(_letters(word))

    def skip(self):
        # type: () -> None
        self._words = []


def _letters(word):
    # type: (str) -> str
    return re.sub(r"(?u)\W", "", word.lower())


class SpeechQueue(object):
    def __init__(self, gate, report, on_change, clock):
        # type: (EchoGate, Callable[[dict[str, Any]], None], Callable[[], None], Callable[[], float]) -> None
        self._gate, self._report, self._on_change, self._clock = gate, report, on_change, clock
        self._body = None  # type: Body | None
        self._clauses = collections.deque()  # type: collections.deque[Clause]
        self._attempt = None  # type: object | None  # stands for the `say` call under way
        self.held = False
        self.spoke_until = float("-inf")

    @property
    def speaking(self):
        # type: () -> Clause | None
        return self._clauses[0] if self._attempt else None

    @property
    def has_words(self):
        # type: () -> bool
        return bool(self._clauses)

    @property
    def awaited(self):
        # type: () -> bool
        """Whether the server awaits news of a clause."""
        return any(clause.address for clause in self._clauses)

    def add(self, clause):
        # type: (Clause) -> None
        self._clauses.append(clause)
        self._go_on()

    def hold(self):
        # type: () -> None
        self.held = True
        self._fall_silent()

    def resume(self):
        # type: () -> None
        self.held = False
        self._go_on()

    def drop(self):
        # type: () -> None
        self.held = False
        self._clauses.clear()
        self._fall_silent()

    def withdraw(self):
        # type: () -> bool
        """Drop the private clauses. Whether there were any."""
        kept = [clause for clause in self._clauses if not clause.private]
        if len(kept) == len(self._clauses):
            return False
        cuts = bool(self.speaking and self.speaking.private)
        self._clauses, self.held = collections.deque(kept), self.held and bool(kept)
        if cuts:
            self._fall_silent()
        self._go_on()
        return True

    def make_public(self, index):
        # type: (int) -> None
        for clause in self._clauses:
            clause.private &= clause.index != index

    def promise(self):
        # type: () -> None
        """Tell a stream that is about to close of the clauses that will yet be spoken."""
        for clause in self._clauses:
            self._tell(clause, "started")
        self.disown()

    def give_way(self):
        # type: () -> None
        if self.speaking and self.speaking.yields:
            self._clauses.popleft()
            self._fall_silent()
            self._go_on()

    def disown(self):
        # type: () -> None
        """The stream that brought these clauses is gone, and the next knows nothing of them."""
        for clause in self._clauses:
            clause.address = None
        if self.held:
            self.drop()

    def attach(self, body):
        # type: (Body) -> None
        self._body = body
        self._go_on()

    def detach(self):
        # type: () -> None
        """A robot that loses its link finishes the clause, if it ever got it."""
        clause = self.speaking
        if clause and (clause.sounded or not (self._body and self._body.events.way)):
            clause.skip()  # saying nothing waits in the robot's queue until that has ended
        self._body = None
        self._end_attempt()

    def _go_on(self):
        # type: () -> None
        body = self._body
        if self._attempt or self.held or not self._clauses or not body:
            return
        clause, attempt = self._clauses[0], object()
        self._attempt, clause.sounded = attempt, False
        interruptible = bool(clause.address) or clause.yields
        volume = clause.manner.voice["volume"] * clause.manner.voice.get("own_volume", 1)
        self._gate.robot_began(self._clock(), volume, interruptible)
        self._tell(clause, "started")
        body.say(clause.rest, clause.manner.voice, functools.partial(self._on_spoken, attempt))
        self._on_change()
        if clause.rest:
            name = body.gestures.play(clause.manner.gestures, clause.manner.size)
            clause.played += [name] if name else []
            clause.on_played()

    def _on_spoken(self, attempt):
        # type: (object) -> None
        if attempt is not self._attempt:
            return
        self._end_attempt()
        self._tell(self._clauses.popleft(), "finished")
        if self._clauses:
            return self._go_on()
        self._on_change()
        if self._body:
            self._body.gestures.stop()

    def _fall_silent(self):
        # type: () -> None
        if self._attempt and self._body:
            self._attempt = None
            try:
                self._body.voice.stop()
            finally:
                self._end_attempt()
            self._body.gestures.stop()
        self._on_change()

    def _end_attempt(self):
        # type: () -> None
        self._attempt, self.spoke_until = None, self._clock()
        self._gate.robot_ended(self.spoke_until)

    def _tell(self, clause, state):
        # type: (Clause, str) -> None
        if clause.address:
            self._report(dict(clause.address, type="speaking", state=state))
