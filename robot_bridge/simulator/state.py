"""The settings and subscriptions that a program can leave behind on the robot."""

from typing import Any

from robot_bridge.simulator.journal import record
from robot_bridge.simulator.traits import Traits

USUAL_OUTPUT_VOLUME = 60


class State:
    def __init__(self, traits: Traits) -> None:
        self.traits = traits
        self.settings: dict[str, Any] = {"life": traits.life, "awake": traits.awake}
        self.subscriptions: set[tuple[str, str]] = set()
        self.astray: set[str] = set()  # joints that a gesture left where it was cut short
        self.pushed_at = float("-inf")

    def subscribe(self, service: str, name: str) -> None:
        self.subscriptions.add((service, name))
        record("subscribed", service=service)

    def unsubscribe(self, service: str, name: str) -> None:
        if (service, name) not in self.subscriptions:
            raise RuntimeError(f"{name} is not subscribed to {service}")
        self.subscriptions.remove((service, name))
        record("unsubscribed", service=service)

    def subscribers(self, service: str) -> list[str]:
        return [name for source, name in list(self.subscriptions) if source == service]

    def snapshot(self) -> dict[str, Any]:
        services = sorted(service for service, _ in list(self.subscriptions))
        return self.settings | {"subscriptions": services, "joints_astray": len(self.astray)}
