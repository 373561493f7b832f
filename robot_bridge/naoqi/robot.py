"""The connection to NAOqi. No call waits for ever."""

import logging
import os
import socket
import uuid

from robot_bridge.errors import BridgeError, RobotLostError

# NAOqi 2.5 forwards objects in an encoding that a newer libqi reads only with this set.
os.environ.setdefault("QI_TRANSPORT_CAPABILITIES", "+MetaObjectCache")

import qi

MYPY = False
if MYPY:
    from typing import Any

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
_LISTENING_PORT = 9560  # fixed where it is free, so that a firewall can let it through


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


class Receiver(object):
    """Something for the robot to call."""

    def __deepcopy__(self, _memo):
        # type: (Any) -> Receiver
        """Python 2's libqi would serve a deep copy, of this and of everything that it holds."""
        return self


class Service(object):
    def __init__(self, robot, name, proxy):
        # type: (Robot, str, Any) -> None
        self._robot, self.name, self._proxy = robot, name, proxy

    def start(self, method, *arguments):
        # type: (str, *Any) -> Any
        """The call's future."""
        if not hasattr(self._proxy, method):
            raise RuntimeError("%s has no %s" % (self.name, method))
        return getattr(self._proxy, method)(*arguments, _async=True)

    def call(self, method, *arguments):
        # type: (str, *Any) -> Any
        """A refusal is a RuntimeError."""
        return self._robot.outcome(self.start(method, *arguments), TIMEOUT_SECONDS)

    def call_slowly(self, method, *arguments):
        # type: (str, *Any) -> Any
        """For calls that last as long as the robot takes to stand up."""
        return self._robot.outcome(self.start(method, *arguments), 6 * TIMEOUT_SECONDS)

    def ask(self, otherwise, method, *arguments):
        # type: (Any, str, *Any) -> Any
        try:
            return self.call(method, *arguments)
        except RuntimeError as error:
            log.debug("%s.%s was refused: %s", self.name, method, error)
            return otherwise


class Robot(object):
    def __init__(self, url, password, listen):
        # type: (str, str | None, str | None) -> None
        self.session = qi.Session()
        self._services = {}  # type: dict[str, Service | None]
        self._speech = None  # type: Service | None
        self._lookups = {}  # type: dict[str, Any]  # futures, for the services that are missing
        if password:
            self.session.setClientAuthenticatorFactory(_Login(password))
        try:
            self._connect(url)
            self.listening_at = self._listen(url, listen)
            self._speech = self.service("ALTextToSpeech")
            if not self._speech:
                raise BridgeError("The robot has no ALTextToSpeech: wait until it has booted.")
        except (BridgeError, RobotLostError):
            self.close()
            raise

    @property
    def missing(self):
        # type: () -> list[str]
        return sorted(name for name, service in self._services.items() if not service)

    def service(self, name):
        # type: (str) -> Service | None
        """None if the robot lacks it."""
        if name not in self._services:
            try:
                proxy = self.outcome(self.session.service(name, _async=True), TIMEOUT_SECONDS)
                self._services[name] = Service(self, name, proxy)
            except RuntimeError:
                self._services[name] = None
        return self._services[name]

    def latecomers(self):
        # type: () -> list[str]
        """Missing services that have started since, as they do during a boot. It does not wait."""
        done = [name for name, lookup in self._lookups.items() if lookup.isFinished()]
        found = sorted(name for name in done if not self._lookups.pop(name).hasError())
        for name in (name for name in self.missing if name not in self._lookups):
            self._lookups[name] = self.session.service(name, _async=True)
        return found

    def offer(self, receiver):
        # type: (Receiver) -> str
        """Let the robot call `receiver`, by a new name: a dead link keeps its names taken."""
        name = "Empathos" + uuid.uuid4().hex[:8]
        self.outcome(self.session.registerService(name, receiver, _async=True), TIMEOUT_SECONDS)
        return name

    def outcome(self, future, seconds):
        # type: (Any, float) -> Any
        future.wait(int(seconds * 1000))
        if not future.isFinished() or future.hasError():
            self.check()
            raise RuntimeError(future.error() if future.isFinished() else "no answer")
        return future.value()

    def ping(self):
        # type: () -> Any
        """A future that fails, or stays unfinished, on a dead link."""
        assert self._speech
        return self._speech.start("getLanguage")

    def check(self):
        # type: () -> None
        try:
            if self._speech:
                self.ping().value(TIMEOUT_SECONDS * 1000 // 2)
        except RuntimeError as error:
            raise RobotLostError(str(error))

    def close(self):
        # type: () -> None
        self._services.clear()
        self._lookups.clear()
        self.session.close(_async=True).wait(1000)
        # The old one holds each receiver, which leads back here: a loop that Python cannot see.
        self.session = qi.Session()

    def _connect(self, url):
        # type: (str) -> None
        try:
            future = self.session.connect(url, _async=True)
            future.wait(TIMEOUT_SECONDS * 1000)
            cause = (future.hasError() and future.error()) if future.isFinished() else "no answer"
        except RuntimeError as error:
            cause = str(error)
        if cause:
            # A NAOqi 2.9 robot neither accepts nor refuses port 9559.
            raise BridgeError(
                "Cannot reach the robot at %s (%s): check that it is on and on this network, and "
                "use tcp://%s:9559 (NAOqi 2.5) or tcps://%s:9503 with --password (2.9)."
                % (url, " ".join(cause.split()), _host(url), _host(url))
            )

    def _listen(self, url, listen):
        # type: (str, str | None) -> str
        """The robot connects back to deliver audio, and libqi would listen on loopback alone."""
        try:
            if listen:
                self.session.listen(listen)
            else:
                self._listen_facing(_host(url))
            return str(self.session.endpoints()[0])
        except (RuntimeError, EnvironmentError, IndexError):
            raise BridgeError(
                "Cannot listen for the robot's audio: set --listen to tcp://ADDRESS:PORT, with an "
                "address of this computer that the robot can reach and a free port."
            )

    def _listen_facing(self, host):
        # type: (str) -> None
        route = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            route.connect((host, 9559))  # sends nothing: it only picks the route
            address = route.getsockname()[0]
        finally:
            route.close()
        try:
            self.session.listen("tcp://%s:%d" % (address, _LISTENING_PORT))
        except RuntimeError:
            self.session.listen("tcp://%s:0" % address)


def _host(url):
    # type: (str) -> str
    return url.split("://")[-1].rsplit(":", 1)[0]
