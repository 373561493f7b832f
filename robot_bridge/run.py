"""Joining the robot, the server and the bridge, until told to stop."""

import functools
import logging
import signal
import sys
import time

from robot_bridge.body import Body
from robot_bridge.bridge import Bridge
from robot_bridge.errors import BridgeError
from robot_bridge.link import LOST, Link
from robot_bridge.microphone import Microphone
from robot_bridge.recogniser import Recogniser
from robot_bridge.robot import Robot
from robot_bridge.voice import Voice

if sys.version_info[0] >= 3:
    import queue
else:
    import Queue as queue

MYPY = False
if MYPY:
    import argparse
    from collections.abc import Callable
    from typing import Any

log = logging.getLogger(__name__)

_HEAD_SENSORS = ("FrontTactilTouched", "MiddleTactilTouched", "RearTactilTouched")
_MAX_BACKLOG = 100  # buffers: about ten seconds, after which audio is dropped


def run(options):
    # type: (argparse.Namespace) -> None
    # Callbacks come on libqi's threads, where they must not block: they only queue work.
    work = queue.Queue()  # type: queue.Queue[Callable[[], None]]

    def post(method, *arguments):
        # type: (Callable[..., None], *Any) -> None
        work.put(functools.partial(method, *arguments))

    def post_audio(pcm):
        # type: (bytes) -> None
        if work.qsize() < _MAX_BACKLOG:
            post(bridge.on_audio, pcm)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    robot = Robot(options.robot, options.password, options.listen)
    voice, body = Voice(robot), Body(robot, not options.no_gestures)
    link = Link(options.server, options.session)
    bridge = Bridge(link, voice, body, post, getattr(time, "monotonic", time.time))
    lost_robot = "Lost the robot: check its network, then resume with --session %s"
    robot.session.disconnected.connect(lambda _why: post(_fail, lost_robot % link.session_id))
    link.listen(
        functools.partial(post, bridge.on_message), lambda: post(_fail, LOST % link.session_id)
    )
    undo = [voice.stop, body.close]
    try:
        undo.append(Microphone(robot, post_audio, options.typed_audio).close)
        undo.append(Recogniser(robot, functools.partial(post, bridge.on_phrase)).close)
        for sensor in _HEAD_SENSORS:
            robot.on_event(sensor, functools.partial(post, bridge.on_touch))
        log.info("Bridge is listening, in session %s", link.session_id)
        _work_forever(work)
    finally:
        for step in undo:
            try:
                step()
            except RuntimeError as error:
                log.debug("Could not tidy up: %s", error)


def _work_forever(work):
    # type: (queue.Queue[Callable[[], None]]) -> None
    while True:
        try:
            work.get(timeout=0.1)()  # without a timeout, Python 2 would not see Ctrl-C
        except queue.Empty:
            continue
        except RuntimeError as error:
            log.warning("The robot refused a call: %s", error)


def _fail(message):
    # type: (str) -> None
    raise BridgeError(message)
