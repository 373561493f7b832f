"""`empathos package`: the bridge as an application for a NAOqi 2.5 robot's head."""

import argparse
import json
import ssl
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from xml.etree import ElementTree

import robot_bridge
from empathos.cli.equipment import compiled
from model_kit.errors import SetupError
from robot_bridge.options import is_this_computer, parse_options
from robot_bridge.profile import COMPILED, SHIPPED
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
if os.path.exists(os.path.join(HERE, "server.pem")):
    flags += ["--certificate", os.path.join(HERE, "server.pem")]
for kind in ("persona", "activity"):
    if os.path.exists(os.path.join(HERE, kind + "{COMPILED}")):
        flags += ["--" + kind, os.path.join(HERE, kind + "{COMPILED}")]
main(["--profile", os.path.join(HERE, "profile{COMPILED}")] + flags + sys.argv[1:])
'''


def build_package(server: str, profile: str, flags: list[str], out: Path) -> None:
    flags = ["--server", server, "--wait", *flags]
    options = parse_options(flags)
    _check_server(server, bool(options.key), bool(options.certificate))
    flags = _without_files(flags) + options.allow_plain_http * ["--allow-plain-http"]
    files = {
        "manifest.xml": _manifest(),
        "main.py": _MAIN.encode(),
        "flags.json": json.dumps(flags).encode(),
        f"profile{COMPILED}": json.dumps(load_profile(profile), indent=1).encode(),
    }
    files |= {f"{n}{COMPILED}": json.dumps(load_profile(n)).encode() for n in SHIPPED}
    for kind in ("persona", "activity"):
        if given := getattr(options, kind):
            files[f"{kind}{COMPILED}"] = compiled(kind, given).encode()
    if options.certificate:  # and nothing else of its file, which may hold the private key too
        files["server.pem"] = ssl.DER_cert_to_PEM_cert(options.certificate).encode()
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


def _without_files(flags: list[str]) -> list[str]:
    """Their paths are this computer's."""
    parser = argparse.ArgumentParser()
    for flag in ("--certificate", "--persona", "--activity"):
        parser.add_argument(flag)
    return parser.parse_known_args(flags)[1]


def _check_server(server: str, has_key: bool, has_certificate: bool) -> None:
    fix = "set --server to https://ADDRESS:8000, with the server's address on the robot's network"
    try:
        url = urlsplit(server)
        host, _ = url.hostname or "", url.port
    except ValueError as error:
        raise SetupError(f"{server} is not a URL: {fix}.") from error
    if url.scheme not in ("http", "https", "ws", "wss") or not host:
        raise SetupError(f"{server} is not a server's URL: {fix}.")
    if url.scheme in ("https", "wss") and not has_certificate:
        raise SetupError(
            "The robot's Python checks no certificate by itself: add --certificate, with the file "
            "that the server has as --tls-cert."
        )
    if is_this_computer(server):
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
