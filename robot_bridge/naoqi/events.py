"""ALMemory's events, by the first of three ways that works."""

import logging
import threading
import time

from robot_bridge.errors import RobotLostError
from robot_bridge.loop import in_background
from robot_bridge.naoqi.robot import Receiver

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from robot_bridge.naoqi.robot import Robot, Service
    from robot_bridge.naoqi.undo_log import UndoLog

log = logging.getLogger(__name__)

HEAD_SENSORS = ("FrontTactilTouched", "MiddleTactilTouched", "RearTactilTouched")
SIGNALS, CALLBACKS, POLLING = "signals", "callbacks", "polling"
_PROBE = "Empathos/Probe"
_PROBE_SECONDS = 2.0
_POLL_SECONDS = 0.05  # a pat on the head lasts longer


class _Receiver(Receiver):
    def __init__(self, handlers):
        # type: (dict[str, Callable[[Any], None]]) -> None
        self._handlers = handlers

    def onEvent(self, key, value, _subscriber):
        # type: (str, Any, Any) -> None
        self._handlers[key](value)


class Events(object):
    """Handlers run on other threads, so they should only post work."""

    def __init__(self, robot, undo_log, handlers):
        # type: (Robot, UndoLog, dict[str, Callable[[Any], None]]) -> None
        self._robot, self._undo_log, self._handlers = robot, undo_log, handlers
        self._kept = []  # type: list[Any]  # events stop once their subscriber is collected
        self._closed = False
        self.way = None  # type: str | None
        memory = robot.service("ALMemory")
        ways = (SIGNALS, self._by_signal), (CALLBACKS, self._by_callback), (POLLING, self._by_poll)
        for way, subscribe in ways if memory else ():
            try:
                assert memory
                subscribe(memory)
            except RuntimeError as error:
                self._disconnect()
                log.warning("Cannot receive events by %s (%s)", way, " ".join(str(error).split()))
            else:
                self.way = way
                log.info("Receiving events by %s", way)
                break

    def close(self):
        # type: () -> None
        self._closed = True
        self._kept = []

    def _disconnect(self):
        # type: () -> None
        while self._kept:
            subscriber, link = self._kept.pop()
            subscriber.signal.disconnect(link)

    def _by_signal(self, memory):
        # type: (Service) -> None
        for key, handler in self._handlers.items():
            subscriber = memory.call("subscriber", key)
            link = self._robot.outcome(subscriber.signal.connect(handler, _async=True), 5)
            self._kept.append((subscriber, link))

    def _by_callback(self, memory):
        # type: (Service) -> None
        """The robot must connect back, and says nothing if it cannot, so a probe goes first."""
        arrived = threading.Event()
        handlers = dict(self._handlers)
        handlers[_PROBE] = lambda _value: arrived.set()
        self._receiver = _Receiver(handlers)
        name = self._robot.offer(self._receiver)

        def subscribe(key):
            # type: (str) -> None
            self._undo_log.subscribing("ALMemory", "unsubscribeToEvent", key, name)
            memory.call("subscribeToEvent", key, name, "onEvent")

        subscribe(_PROBE)
        memory.call("raiseEvent", _PROBE, 1)
        if not arrived.wait(_PROBE_SECONDS):
            raise RuntimeError("the robot does not connect back to %s" % self._robot.listening_at)
        for key in self._handlers:
            subscribe(key)

    def _by_poll(self, memory):
        # type: (Service) -> None
        keys = list(self._handlers)
        in_background(self._poll, memory, keys, memory.call("getListData", keys))

    def _poll(self, memory, keys, before):
        # type: (Service, list[str], list[Any]) -> None
        while not self._closed:
            time.sleep(_POLL_SECONDS)
            try:
                values = memory.ask(before, "getListData", keys)
            except RobotLostError:
                return
            for key, old, new in zip(keys, before, values):
                if new != old and new is not None:
                    self._handlers[key](new)
            before = values
