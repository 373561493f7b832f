"""python -m robot_bridge --robot URL --server URL"""

import logging
import os
import sys
import traceback

from robot_bridge.errors import BridgeError
from robot_bridge.options import parse_options

NO_QI = (
    "This needs the `qi` package, which has wheels only for Python up to 3.12 on Linux "
    "x86_64 and Python 3.12 on Apple silicon: there, run `pip install qi`."
)


def main(arguments):
    # type: (list[str]) -> None
    options = parse_options(arguments)
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    os.environ.setdefault("QI_LOG_LEVEL", "fatal")  # its warnings would bury ours
    status = 1
    try:
        from robot_bridge.run import run

        run(options)
    except KeyboardInterrupt:
        status = 0
    except ImportError as error:
        sys.stderr.write("%s (%s)\n" % (NO_QI, error))
    except BridgeError as error:
        sys.stderr.write("%s\n" % error)
    except Exception:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # libqi can abort in an ordinary exit


if __name__ == "__main__":
    main(sys.argv[1:])
