"""Reading a profile. The YAML is checked by another process, whose libraries a robot lacks."""

import json
import subprocess
import sys

from robot_bridge.errors import BridgeError

MYPY = False
if MYPY:
    from typing import Any

COMPILED = ".compiled.json"
SHIPPED = ("default", "children")


def read_profile(name):
    # type: (str) -> dict[str, Any]
    return compiled(name, "robot_bridge.profiles")


def compiled(name, *checker):
    # type: (str, *str) -> dict[str, Any]
    """`checker` is a module and its first arguments, which prints the whole as JSON."""
    if name.endswith(COMPILED):
        with open(name) as file:
            return dict(json.load(file))
    if sys.version_info[0] == 2:
        raise BridgeError("Python 2 cannot read %s: build with `empathos package`." % name)
    command = [sys.executable, "-m"] + list(checker) + [name]
    compiler = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    output, complaint = compiler.communicate()
    if compiler.returncode:
        raise BridgeError(complaint.decode("utf-8").strip())
    return dict(json.loads(output.decode("ascii")))
