"""Whose conversation it is: a state machine over what the robot sees, hears and is told.

    nobody, expected --someone comes--> talking <--"yes"-- unsure
    talking --their track is lost, the voice changes, or a long silence--> unsure
    talking, unsure --a goodbye--> ended
    unsure --absence, or "no"--> ended --the next conversation--> nobody, expected or talking

A track is a number that the robot gives to someone for as long as it sees them. It is no identity.
"""

MYPY = False
if MYPY:
    from collections.abc import Callable

NOBODY, EXPECTED, TALKING, UNSURE, ENDED = "nobody", "expected", "talking", "unsure", "ended"
# Silence alone is weak evidence, so one who was not seen to go is waited for this much longer.
PATIENCE = 6
_SAME_MOMENT_SECONDS = 1.0
_ANSWERING_SECONDS = 10  # after which the next to speak need not be the last who did
_NEVER = float("inf")


class Presence(object):
    """Every event first lets the clock have its say."""

    def __init__(self, absence_seconds, has_words, on_change):
        # type: (float, Callable[[], bool], Callable[[str, str], None]) -> None
        """Until a conversation `has_words`, it can be anyone's.

        `on_change(before, after)` also tells of unsure to unsure: yet another person may be there.
        """
        self.absence, self._has_words, self._on_change = absence_seconds, has_words, on_change
        self.state = NOBODY
        self.challenged = False  # while unsure: someone has come, who may or may not be the owner
        self.in_view = []  # type: list[int]
        self.owner = None  # type: int | None  # the track of the person whose conversation it is
        self._prepared = False
        self._last_sign = self._busy_at = -_NEVER
        self._blind_since = _NEVER

    @property
    def waiting(self):
        # type: () -> bool
        return self.state in (NOBODY, EXPECTED, ENDED)

    def anyone(self, now):
        # type: (float) -> bool
        return bool(self.in_view) or now < self._last_sign + self.absence

    def tick(self, now):
        # type: (float) -> None
        if now > self._blind_since + PATIENCE * self.absence:
            self.sees([], now)
        if self.state == UNSURE and not self._has_words():  # it was only a noise
            self._talk()
        if self.state == TALKING and not self.anyone(now):
            self._enter(UNSURE if self._has_words() else EXPECTED if self._prepared else NOBODY)
        seen_to_go = self.owner is not None and not self.in_view
        limit = self.absence * (1 if seen_to_go else PATIENCE)
        if self.state == UNSURE and now >= self._last_sign + limit:
            self.end(now)

    def opened(self, prepared, begun, now):
        # type: (bool, bool, float) -> None
        """The server has the conversation: `prepared` for a participant, or even `begun`."""
        self._prepared = prepared
        if begun:
            self._last_sign, self.owner = now, None
            self._enter(TALKING)
            if self.in_view:
                self.doubt(now)
        elif self.waiting:
            self._enter(EXPECTED if prepared else NOBODY)

    def arrived(self, person, now):
        # type: (int, float) -> bool
        """Whether this is the next visitor."""
        self.tick(now)
        if person in self.in_view:
            return False
        is_next, stale = self.waiting, now >= self._last_sign + self.absence
        is_the_speaker = not self.in_view and now < self._busy_at + _SAME_MOMENT_SECONDS
        self.in_view.append(person)
        if is_next or (self.owner is None and not self._has_words()):
            self._talk()
        elif self.state == UNSURE:
            if person == self.owner and not self.challenged:
                self._talk()
            elif not (self.challenged and is_the_speaker):
                self.doubt(now)
        elif self.owner is None and is_the_speaker:
            self.owner = person
        elif self.owner is None or (stale and self._has_words()):  # else it is an onlooker
            self.doubt(now)
        self._last_sign = now
        return is_next

    def left(self, person, now):
        # type: (int, float) -> None
        self.tick(now)
        self._lose(person, now)

    def lose_sight(self, since):
        # type: (float) -> None
        self._blind_since = since

    def sees(self, people, now):
        # type: (list[int], float) -> bool
        """All who are in view, as the robot is reached. Whether the next visitor is among them."""
        since, self._blind_since = min(self._blind_since, now), _NEVER
        for person in [person for person in self.in_view if person not in people]:
            self._lose(person, since)
        arrivals = [self.arrived(person, now) for person in people]
        return any(arrivals)

    def noticed(self, now):
        # type: (float) -> None
        """A word or a touch shows that someone is there, seen or not."""
        self.tick(now)
        if self.waiting:
            self._talk()
        self.challenged |= self.state == UNSURE
        self._last_sign = now

    def begins_to_speak(self, now):
        # type: (float) -> None
        """Before their words go anywhere."""
        self.tick(now)
        if self.challenged and not self.in_view and now > self._last_sign + _ANSWERING_SECONDS:
            self._enter(UNSURE)

    def busy(self, now):
        # type: (float) -> None
        """They are being heard, or answered."""
        self.tick(now)
        if not self.waiting:
            self._last_sign = self._busy_at = now

    def doubt(self, now):
        # type: (float) -> None
        self._last_sign = now
        self._enter(UNSURE, challenged=True)

    def answered(self, same_person, now):
        # type: (bool, float) -> None
        assert self.state == UNSURE
        self._last_sign = now
        if not same_person:
            self.owner, self._prepared = None, False
            self._enter(ENDED)
        self._talk()

    def end(self, now, parted=False):
        # type: (float, bool) -> None
        """With whatever was said while unsure: nobody has owned up to it.

        One who has `parted` may linger in view, and the next to come is still a new visitor.
        """
        if self.state == UNSURE:
            self._enter(UNSURE)
        self.owner, self._prepared, self._last_sign = None, False, -_NEVER
        self._enter(ENDED)
        if self.in_view and not parted:
            self._last_sign = now
            self._talk()

    def _lose(self, person, at):
        # type: (int, float) -> None
        if person not in self.in_view:
            return
        self.in_view.remove(person)
        self._last_sign, self._busy_at = max(self._last_sign, at), -_NEVER
        if self.state == TALKING and person == self.owner:
            if self._has_words():
                self._enter(UNSURE, challenged=bool(self.in_view))
            else:
                self._talk()
        elif self.challenged and not self.in_view:
            self._enter(UNSURE)

    def _talk(self):
        # type: () -> None
        if self.owner not in self.in_view:
            self.owner = self.in_view[-1] if self.in_view else None
        self._enter(TALKING)

    def _enter(self, state, challenged=False):
        # type: (str, bool) -> None
        before, self.state, self.challenged = self.state, state, challenged
        if state != before or state in (UNSURE, ENDED):
            self._on_change(before, state)
