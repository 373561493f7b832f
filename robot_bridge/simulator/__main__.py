"""The simulator's process. It takes JSON commands on standard input, and ends when that closes."""

import json
import os
import signal
import sys

from robot_bridge.simulator.journal import record
from robot_bridge.simulator.naoqi import Naoqi
from robot_bridge.simulator.traits import Traits


def main(port: int, traits: Traits) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # its parent decides when it ends
    try:
        robot = Naoqi(port, traits)
    except OSError as error:
        record("failed", detail=error.strerror)
    else:
        for command in map(json.loads, sys.stdin):
            getattr(robot, command.pop("kind"))(**command)
    os._exit(0)  # libqi can abort in an ordinary exit


if __name__ == "__main__":
    main(int(sys.argv[1]), Traits.model_validate_json(sys.argv[2]))
