"""ALMemory."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import qi

from robot_bridge.simulator.state import State

Caller = Callable[[str], Any]  # finds a client's service by name, as the robot connects back


class _Subscriber:
    def __init__(self) -> None:
        self.signal = qi.Signal("(m)")


@qi.multiThreaded()
class Memory:
    def __init__(self, state: State, find_client: Caller) -> None:
        self._state, self._find_client = state, find_client
        self._values: dict[str, Any] = {}
        self._subscribers: dict[str, _Subscriber] = {}
        self._callbacks: dict[tuple[str, str], Any] = {}

    def subscriber(self, key: str) -> _Subscriber:
        if "invalid_signature" in self._state.traits.faults:
            raise RuntimeError("Invalid signature")
        return self._subscribers.setdefault(key, _Subscriber())

    def subscribeToEvent(self, key: str, name: str, method: str) -> None:
        self._state.subscribe(key, name)
        with suppress(RuntimeError):  # it takes the name on trust, and then calls nobody
            self._callbacks[key, name] = getattr(self._find_client(name), method)

    def unsubscribeToEvent(self, key: str, name: str) -> None:
        self._state.unsubscribe(key, name)
        self._callbacks.pop((key, name), None)

    def raiseEvent(self, key: str, value: Any) -> None:
        self._values[key] = value
        if key in self._subscribers:
            self._subscribers[key].signal(value)
        for (wanted, name), callback in list(self._callbacks.items()):
            if wanted == key:
                with suppress(RuntimeError):
                    callback(key, value, name, _async=True)

    def insertData(self, key: str, value: Any) -> None:
        self._values[key] = value

    def getData(self, key: str) -> Any:
        if key not in self._values:
            raise RuntimeError(f"ALMemory::getData: Data {key} was not found")
        return self._values[key]

    def getListData(self, keys: list[str]) -> list[Any]:
        return [self._values.get(key) for key in keys]
