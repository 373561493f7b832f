"""`empathos simulate` without scenarios: a robot to point a bridge at."""

import itertools
import sys
import threading
from contextlib import closing

from model_kit.errors import SetupError
from robot_bridge.launch import NO_QI
from robot_bridge.simulator.pepper import SimulatedPepper, qi_is_installed, synthesised

_HELP = """Type a sentence to speak it into the microphones, or /touch, /arrive or /leave.
End with Ctrl-C."""
_UNSHOWN = ("kind", "time", "task", "number")


def serve_robot(port: int) -> None:
    if not qi_is_installed():
        raise SetupError(NO_QI)
    with closing(SimulatedPepper(port)) as pepper:
        print(f"Simulated Pepper is at {pepper.url}\n{_HELP}", flush=True)
        threading.Thread(target=_act_typed_lines, args=[pepper], daemon=True).start()
        for number in itertools.count(1):
            entry = pepper.wait_for(None, number, seconds=None)
            details = (f"{key}={value}" for key, value in entry.items() if key not in _UNSHOWN)
            print(f"{entry['kind']:<16}", *details, flush=True)


def _act_typed_lines(pepper: SimulatedPepper) -> None:
    person = 0
    for line in filter(None, map(str.strip, sys.stdin)):
        if line == "/touch":
            pepper.touch_head()
        elif line in ("/arrive", "/leave"):
            person += line == "/arrive"
            pepper.see(person, line == "/arrive")
        elif line.startswith("/"):
            print(_HELP, flush=True)
        else:
            pepper.hear(synthesised(line), line)
