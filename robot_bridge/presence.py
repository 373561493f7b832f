"""Who is there, and whether they are someone new."""


class Presence(object):
    """A robot loses and finds a person all the time, under a new number, so only absence counts."""

    def __init__(self, absence_seconds):
        # type: (float) -> None
        self._absence_seconds = absence_seconds
        self._in_view = set()  # type: set[int]
        self._last_sign = float("-inf")

    def anyone(self, now):
        # type: (float) -> bool
        return bool(self._in_view) or now < self._last_sign + self._absence_seconds

    def noticed(self, now):
        # type: (float) -> None
        """A word or a touch shows that someone is there, seen or not."""
        self._last_sign = now

    def arrived(self, person, now):
        # type: (int, float) -> bool
        """Whether this is the next visitor."""
        new = not self.anyone(now)
        self._in_view.add(person)
        return new

    def left(self, person, now):
        # type: (int, float) -> None
        self._in_view.discard(person)
        self._last_sign = now

    def lose_sight(self, now):
        # type: (float) -> None
        for person in list(self._in_view):
            self.left(person, now)
