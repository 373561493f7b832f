"""Reading a profile. The YAML is checked by another process, whose libraries a robot lacks."""

import json
import subprocess
import sys

from robot_bridge.errors import BridgeError

MYPY = False
if MYPY:
    from typing import Any

COMPILED = ".compiled.json"


def read_profile(name):
    # type: (str) -> dict[str, Any]
    if name.endswith(COMPILED):
        with open(name) as file:
            return dict(json.load(file))
    if sys.version_info[0] == 2:
        raise BridgeError("Python 2 cannot read a profile: build with `empathos package`.")
    command = [sys.executable, "-m", "robot_bridge.profiles", name]
    compiler = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    compiled, complaint = compiler.communicate()
    if compiler.returncode:
        raise BridgeError(complaint.decode("utf-8").strip())
    return dict(json.loads(compiled.decode("ascii")))
