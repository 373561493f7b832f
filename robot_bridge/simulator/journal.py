"""What the simulated robot did, as lines on standard output."""

import json
import sys
import threading
import time

PREFIX = "PEPPER "  # libqi writes its own lines there too

_lock = threading.Lock()


def record(kind: str, **details: object) -> None:
    line = json.dumps({"kind": kind, "time": time.monotonic(), **details})
    with _lock:
        sys.stdout.write(f"{PREFIX}{line}\n")
        sys.stdout.flush()


def violation(detail: str) -> RuntimeError:
    """Records it, and returns the error with which a robot would refuse the call."""
    record("violation", detail=detail)
    return RuntimeError(detail)
