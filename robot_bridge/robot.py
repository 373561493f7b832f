"""The connection to NAOqi."""

import logging
import os
import socket

from robot_bridge.errors import BridgeError

# NAOqi 2.5 forwards objects in an encoding that a newer libqi reads only with this set.
os.environ.setdefault("QI_TRANSPORT_CAPABILITIES", "+MetaObjectCache")

import qi

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

log = logging.getLogger(__name__)

TIMEOUT_MS = 5000


class _Login(object):
    def __init__(self, password):
        # type: (str) -> None
        self._password = password

    def newAuthenticator(self):
        # type: () -> _Login
        return self

    def initialAuthData(self):
        # type: () -> dict[str, str]
        return {"user": "nao", "token": self._password}


class Robot(object):
    def __init__(self, url, password, listen):
        # type: (str, str | None, str | None) -> None
        self.session = qi.Session()
        self._subscribers = []  # type: list[Any]
        if password:
            self.session.setClientAuthenticatorFactory(_Login(password))
        try:
            # A NAOqi 2.9 robot neither accepts nor refuses port 9559.
            self.session.connect(url, _async=True).value(TIMEOUT_MS)
        except RuntimeError:
            raise BridgeError(
                "Cannot reach the robot at %s: check that it is on and on this network, and use "
                "tcp://ADDRESS:9559 (NAOqi 2.5) or tcps://ADDRESS:9503 with --password (2.9)." % url
            )
        # The robot connects back to deliver audio, and libqi would listen on loopback alone.
        try:
            self.listening_at = listen or "tcp://%s:0" % _address_facing(url)
            self.session.listen(self.listening_at)
        except (RuntimeError, EnvironmentError):
            raise BridgeError(
                "Cannot listen for the robot's audio: set --listen to tcp://ADDRESS:PORT, with an "
                "address of this computer that the robot can reach and a free port."
            )

    def service(self, name):
        # type: (str) -> Any
        """None if the robot lacks it."""
        try:
            return self.session.service(name, _async=True).value(TIMEOUT_MS)
        except RuntimeError:
            log.warning("The robot has no %s; going on without it", name)
            return None

    def on_event(self, key, callback):
        # type: (str, Callable[[Any], None]) -> None
        try:
            subscriber = self.session.service("ALMemory").subscriber(key)
            subscriber.signal.connect(callback)
        except RuntimeError as error:
            log.warning("Cannot follow %s (%s); going on without it", key, error)
        else:
            self._subscribers.append(subscriber)  # events stop once it is collected


def _address_facing(url):
    # type: (str) -> str
    host = url.split("://")[-1].rsplit(":", 1)[0]
    probe = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        probe.connect((host, 9559))  # sends nothing: it only picks the route
        return str(probe.getsockname()[0])
    finally:
        probe.close()
