"""python -m robot_bridge.doctor --robot URL checks a robot before its first conversation."""

import logging
import signal
import sys

from robot_bridge.errors import BridgeError, RobotLostError
from robot_bridge.launch import launch
from robot_bridge.naoqi.markup import to_naoqi
from robot_bridge.options import robot_flags
from robot_bridge.profile import read_profile

MYPY = False
if MYPY:
    import argparse

_CHECKS = "system server microphone speech echo touch dialogue interruption eyes gestures recovery"


def _print(verdict, check, text):
    # type: (str, str, str) -> None
    sys.stdout.write(to_naoqi("%-5s %-13s %s\n" % (verdict, check, " ".join(text.split()))))
    sys.stdout.flush()


def _examine(options):
    # type: (argparse.Namespace) -> int
    from robot_bridge.doctor.checks import Checks, Failure, Skipped
    from robot_bridge.doctor.examination import Examination

    profile = read_profile(options.profile)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        exam = Examination(options, profile)
    except (BridgeError, RobotLostError, RuntimeError) as error:
        _print("FAIL", "connection", "%s" % error)
        return 1
    _print("pass", "connection", "Reached %s." % options.robot)
    checks, failures = Checks(exam, options, profile, lambda text: _print("", "", text)), 0
    try:
        for name in _CHECKS.split() + ["tidying"]:
            try:
                _print("pass", name, getattr(checks, name)())
            except Skipped as reason:
                _print("skip", name, reason.args[0])
            except (Failure, BridgeError) as failure:
                failures += 1
                _print("FAIL", name, failure.args[0])
            except RuntimeError as error:
                failures += 1
                _print("FAIL", name, "The robot refused (%s): restart it." % error)
    except RobotLostError:
        _print("FAIL", "connection", "The robot stopped answering: check its network.")
        return 1
    except KeyboardInterrupt:
        exam.body.restore()
        raise
    return 1 if failures else 0


def main(arguments):
    # type: (list[str]) -> None
    flags = robot_flags("doctor", "Check a robot. It will speak, and ask you to speak and touch.")
    flags.switch("gestures", "also play every gesture: first clear an arm's reach around it")
    flags.add_argument("--seconds", type=float, default=10, help="to listen, and to await a touch")
    options = flags.parse(arguments)
    if not 1 <= options.seconds <= 600:
        flags.error("give --seconds from 1 to 600")
    options.no_gestures = not options.gestures
    launch(lambda: _examine(options), logging.ERROR)


if __name__ == "__main__":
    main(sys.argv[1:])
