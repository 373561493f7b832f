"""Joining the robot, the server and the bridge, until told to stop."""

import gc
import logging
import signal
import sys

from robot_bridge.bridge import Bridge
from robot_bridge.errors import BridgeError, RobotLostError
from robot_bridge.loop import Backoff, Loop, clock, in_background
from robot_bridge.naoqi.body import Body
from robot_bridge.naoqi.markup import from_naoqi
from robot_bridge.outfit import Outfit
from robot_bridge.profile import read_profile
from robot_bridge.server.link import Link

MYPY = False
if MYPY:
    import argparse
    from typing import Any

log = logging.getLogger(__name__)


class _Runner(object):
    def __init__(self, options):
        # type: (argparse.Namespace) -> None
        self._options, outfit = options, Outfit(options, read_profile(options.profile))
        self._loop, self._backoff = Loop(), Backoff()
        self._link = Link(options, outfit, self._loop.post)
        self._bridge = Bridge(
            outfit.profile, options.touch_only, self._link, options.session, clock
        )
        self._body = None  # type: Body | None
        self._retry_at = float("-inf")
        self._stopping = self._started = False
        self._complaint = ""

    def run(self):
        # type: () -> None
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._stop)
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # reading the keyboard would halt a `&` job
        self._loop.tick(self._tick)
        try:
            while not self._stopping:
                try:
                    self._run_one()
                except RobotLostError as error:
                    self._lose_robot(error)
        finally:
            self._tidy_up()
            self._link.close()

    def _stop(self, *_signal):
        # type: (*Any) -> None
        """Between two pieces of work, so that every change to the robot is on record."""
        self._stopping = True
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C is at once

    def _run_one(self):
        # type: () -> None
        try:
            self._loop.run_one()
        except RuntimeError as error:
            if self._body:
                self._body.robot.check()
            log.warning("The robot refused a call: %s", error)

    def _tick(self):
        # type: () -> None
        if self._body and self._body.latecomers:
            self._start_afresh(self._body)
        if self._body:
            self._body.tick()
        elif clock() >= self._retry_at:
            self._connect()
        self._bridge.on_tick()

    def _connect(self):
        # type: () -> None
        try:
            self._body = Body(self._options, self._bridge.profile, self._loop, self._bridge)
        except (BridgeError, RobotLostError, RuntimeError) as error:
            if not (self._started or self._options.wait):
                raise BridgeError(_explained(error))
            self._retry_at = clock() + self._backoff.next_wait()
            if not self._complaint:
                self._complaint = _explained(error)
                log.warning("%s Trying again.", self._complaint)
            return
        self._backoff.reset()
        self._complaint = ""
        if self._started:
            log.info("The robot is back")
            gc.collect()  # Python sees no hurry: the last body's bulk is in libqi
        else:
            self._started = True
            self._body.report_gaps()
            self._link.start(self._bridge)
            in_background(self._read_keyboard)
        self._bridge.attach(self._body)

    def _start_afresh(self, body):
        # type: (Body) -> None
        log.info("These services have started since: %s", ", ".join(body.latecomers))
        if "ALMemory" in body.robot.missing:  # so no undo log waits there for the next Body
            body.restore()
        self._body = None
        self._bridge.detach(clock())
        body.abandon()

    def _lose_robot(self, error):
        # type: (RobotLostError) -> None
        body, self._body = self._body, None
        if body:
            log.warning("No link to the robot (%s); trying again", " ".join(str(error).split()))
            self._bridge.detach(body.pinged_at)
            body.abandon()

    def _read_keyboard(self):
        # type: () -> None
        try:
            for line in iter(sys.stdin.readline, ""):
                if line.strip():
                    self._loop.post(self._bridge.on_typed, from_naoqi(line).strip())
        except (EnvironmentError, ValueError) as error:
            log.info("Typed input is off (%s)", error)

    def _tidy_up(self):
        # type: () -> None
        try:
            if self._body:
                self._body.restore()
                return
        except RobotLostError:
            pass
        if self._started:
            log.warning("The robot is out of reach: the next bridge, or a reboot, will tidy it up")


def _explained(error):
    # type: (Exception) -> str
    if isinstance(error, BridgeError):
        return "%s" % error
    return "The robot failed while it was being set up (%s): run `empathos doctor`." % error


def run(options):
    # type: (argparse.Namespace) -> None
    _Runner(options).run()
