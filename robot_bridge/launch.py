"""Starting and ending a process that uses libqi."""

import logging
import os
import sys
import traceback

from robot_bridge.errors import BridgeError

MYPY = False
if MYPY:
    from collections.abc import Callable

NO_QI = (
    "This needs the `qi` package, which has wheels only for Python up to 3.12 on Linux "
    "x86_64 and Python 3.12 on Apple silicon: there, run `pip install qi`."
)


def launch(work, level=logging.INFO):
    # type: (Callable[[], int], int) -> None
    """Exits with the status that `work` returns. It should import qi itself."""
    logging.basicConfig(level=level, format="%(message)s", stream=sys.stdout)
    os.environ.setdefault("QI_LOG_LEVEL", "fatal")  # its warnings would bury ours
    status = 1
    try:
        status = work()
    except KeyboardInterrupt:
        status = 130
    except ImportError as error:
        sys.stderr.write("%s (%s)\n" % (NO_QI, error))
    except BridgeError as error:
        sys.stderr.write("%s\n" % error)
    except Exception:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # libqi can abort in an ordinary exit
