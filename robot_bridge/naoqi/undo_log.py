"""What the bridge has changed on the robot, and the calls that put it back.

A copy lies in the robot's ALMemory. It outlives a crash of the bridge, and a reboot clears it
together with the changes.
"""

import json
import logging
import time
import uuid

from robot_bridge.errors import BridgeError
from robot_bridge.naoqi.markup import to_naoqi

MYPY = False
if MYPY:
    from typing import Any

    from robot_bridge.naoqi.robot import Robot

log = logging.getLogger(__name__)

_ENTRIES, _PULSE = "Empathos/UndoLog", "Empathos/Pulse"
PULSE_SECONDS = 1.0
_THIS_BRIDGE = uuid.uuid4().hex


class UndoLog(object):
    def __init__(self, robot):
        # type: (Robot) -> None
        self._robot, self._memory = robot, robot.service("ALMemory")
        self._beats = 0
        found = self._read(_ENTRIES)
        self._entries = json.loads(found) if found else []  # type: list[dict[str, Any]]
        if self._entries and not self._read(_PULSE).startswith(_THIS_BRIDGE):
            self._refuse_a_rival()
            log.info("The last bridge did not stop cleanly; tidying up after it")
        self.pulse()
        # Settings stay on record as they were first found, which spares the robot a slump.
        self._undo([entry for entry in self._entries if entry["subscription"]])

    def has(self, setting):
        # type: (str) -> bool
        return any(entry["name"] == setting for entry in self._entries)

    def changing(self, setting, service, method, *arguments):
        # type: (str, str, str, *Any) -> None
        """Call before a change, with the call that undoes it. The first for a setting counts."""
        self._add(setting, False, [service, method, list(arguments)])

    def subscribing(self, service, method, *arguments):
        # type: (str, str, *Any) -> None
        call = [service, method, list(arguments)]
        self._add(json.dumps(call), True, call)

    def pulse(self):
        # type: () -> None
        """Shows another bridge that this one is alive."""
        self._beats += 1
        if self._memory:
            self._memory.start("insertData", _PULSE, "%s %d" % (_THIS_BRIDGE, self._beats))

    def restore(self):
        # type: () -> list[str]
        """Returns the settings that the robot would not take back."""
        return self._undo(list(self._entries))

    def _add(self, name, subscription, call):
        # type: (str, bool, list[Any]) -> None
        if not self.has(name):
            self._entries.append({"name": name, "subscription": subscription, "call": call})
            self._write()

    def _undo(self, entries):
        # type: (list[dict[str, Any]]) -> list[str]
        refused = []
        for entry in reversed(entries):
            name, method, arguments = _native(entry["call"])
            service = self._robot.service(name)
            try:
                if service:
                    service.call_slowly(method, *arguments)
            except RuntimeError as error:
                if not entry["subscription"]:  # the robot drops some subscriptions by itself
                    log.warning("Could not put back %s: %s", entry["name"], error)
                    refused.append(entry["name"])
            self._entries.remove(entry)
        self._write()
        return refused

    def _refuse_a_rival(self):
        # type: () -> None
        before = self._read(_PULSE)
        time.sleep(2 * PULSE_SECONDS)
        if self._read(_PULSE) != before:
            raise BridgeError(
                "Another bridge is driving this robot: stop it first. On the robot's head, that "
                "is `qicli call ALServiceManager.stopService empathos.bridge`."
            )

    def _read(self, key):
        # type: (str) -> str
        return (self._memory and self._memory.ask("", "getData", key)) or ""

    def _write(self):
        # type: () -> None
        if self._memory:
            self._memory.ask(None, "insertData", _ENTRIES, json.dumps(self._entries))


def _native(value):
    # type: (Any) -> Any
    """JSON gives Python 2 `unicode`, which NAOqi may refuse."""
    if isinstance(value, list):
        return [_native(part) for part in value]
    return to_naoqi(value) if hasattr(value, "encode") else value
