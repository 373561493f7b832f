"""Speech from the robot that the bridge did not ask for, such as its built-in dialogue's."""

import collections
import logging

log = logging.getLogger(__name__)

_LONGEST_SECONDS = 15  # in case the event that ends it is lost


class Intruder(object):
    def __init__(self):
        # type: () -> None
        self._task = None  # type: int | None
        self._until = 0.0
        self._ended = collections.deque(maxlen=8)  # type: collections.deque[int]
        self.ever_spoke = False

    def speaking(self, now):
        # type: (float) -> bool
        return self._task is not None and now < self._until

    def began(self, task, now):
        # type: (int, float) -> None
        if task in self._ended:  # events can come out of order
            return
        self._task, self._until = task, now + _LONGEST_SECONDS
        if not self.ever_spoke:
            self.ever_spoke = True
            log.warning("Something else on the robot is speaking: add --take-control to stop it")

    def ended(self, task):
        # type: (int) -> None
        self._ended.append(task)
        if task == self._task:
            self._task = None
