"""python -m robot_bridge --robot URL --server URL"""

import sys

from robot_bridge.launch import launch
from robot_bridge.options import parse_options


def main(arguments):
    # type: (list[str]) -> None
    options = parse_options(arguments)

    def drive():
        # type: () -> int
        from robot_bridge.run import run

        run(options)
        return 0

    launch(drive)


if __name__ == "__main__":
    main(sys.argv[1:])
