"""`empathos package`: the bridge as an application for a NAOqi 2.5 robot's head."""

import json
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from importlib.metadata import version
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from xml.etree import ElementTree

import robot_bridge
from model_kit.errors import SetupError
from robot_bridge.options import parse_options
from robot_bridge.profile import COMPILED
from robot_bridge.profiles.schema import load_profile

UUID, SERVICE = "empathos", "bridge"
_PYTHON_3_ONLY = ("profiles", "simulator")
# The last websocket-client for Python 2, and the single file that it needs.
_REQUIREMENTS = """\
websocket-client==0.59.0 --hash=sha256:2e50d26ca593f70aba7b13a489435ef88b8fc3b5c5643c1ce8808ff9b40f0b32
six==1.17.0 --hash=sha256:4721f391ed90541fddacab5acf947aa0d3dc7d27b2e1e8eda2be8970586c3274
"""  # noqa: E501
_MAIN = f'''\
"""Starts the bridge with the flags in flags.json, and then any that it is given."""

import json
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, os.path.join(HERE, "lib"))

from robot_bridge.__main__ import main

with open(os.path.join(HERE, "flags.json")) as file:
    flags = [flag.encode("utf-8") if str is bytes else flag for flag in json.load(file)]
main(["--profile", os.path.join(HERE, "profile{COMPILED}")] + flags + sys.argv[1:])
'''


def build_package(server: str, profile: str, flags: list[str], out: Path) -> None:
    flags = ["--server", server, "--wait", *flags]
    _check_server(server, bool(parse_options(flags).key))
    files = {
        "manifest.xml": _manifest(),
        "main.py": _MAIN.encode(),
        "flags.json": json.dumps(flags).encode(),
        f"profile{COMPILED}": json.dumps(load_profile(profile), indent=1).encode(),
    }
    source = Path(robot_bridge.__file__).parent
    for path in sorted([*source.rglob("*.py"), *source.rglob("*.html")]):
        if (inner := path.relative_to(source)).parts[0] not in _PYTHON_3_ONLY:
            files[f"lib/robot_bridge/{inner.as_posix()}"] = path.read_bytes()
    files |= _dependencies()
    try:
        out.touch(0o600)  # it may hold a key
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as package:
            for name, content in files.items():
                entry = zipfile.ZipInfo(name)  # undated, so that the same input gives the same file
                entry.external_attr = 0o100644 << 16
                package.writestr(entry, content, zipfile.ZIP_DEFLATED)
    except OSError as error:
        raise SetupError(f"Cannot write {out}: {error.strerror}.") from error


def _check_server(server: str, has_key: bool) -> None:
    fix = "set --server to http://ADDRESS:8000, with the server's address on the robot's network"
    try:
        url = urlsplit(server)
        host, _ = url.hostname or "", url.port
    except ValueError as error:
        raise SetupError(f"{server} is not a URL: {fix}.") from error
    if url.scheme not in ("http", "ws") or not host:
        raise SetupError(f"The robot's Python can use only plain http: {fix}.")
    try:
        address = ip_address(host)
        is_local = address.is_loopback or address.is_unspecified
    except ValueError:
        is_local = host == "localhost"
    if is_local:
        print(f"On the robot, {host} is the robot itself. Unless you have a tunnel, {fix}.")
    elif not has_key:
        print("The server will refuse this robot: add --key, from `empathos keys create NAME`.")


def _manifest() -> bytes:
    package = ElementTree.Element("package", uuid=UUID, version=version("empathos"))
    names = ElementTree.SubElement(package, "names")
    ElementTree.SubElement(names, "name", lang="en_US").text = "Empathos"
    start = {"name": SERVICE, "autorun": "true", "execStart": "/usr/bin/python2 main.py"}
    ElementTree.SubElement(ElementTree.SubElement(package, "services"), "service", start)
    ElementTree.indent(package)
    return bytes(ElementTree.tostring(package, "utf-8", xml_declaration=True))


def _dependencies() -> Iterator[tuple[str, bytes]]:
    with TemporaryDirectory() as folder:
        wanted = f"{folder}/requirements.txt"
        Path(wanted).write_text(_REQUIREMENTS)
        download = ["download", "--no-deps", "--only-binary=:all:", "-r", wanted, "-d", folder]
        pip = subprocess.run(
            [sys.executable, "-m", "pip", *download], capture_output=True, text=True
        )
        if pip.returncode:
            raise SetupError(
                "Cannot download websocket-client 0.59 for the robot: this needs pip and a network "
                f"({' '.join(pip.stderr.strip().splitlines()[-1:])})."
            )
        for path in sorted(Path(folder).glob("*.whl")):
            with zipfile.ZipFile(path) as wheel:
                for name in wheel.namelist():
                    if "/tests/" not in name and ".data/" not in name:
                        yield f"lib/{name}", wheel.read(name)
