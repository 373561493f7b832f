"""The bridge's flags. Each may also be the variable EMPATHOS_<NAME>."""

import argparse
import os
import re
import ssl

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any


def _milliseconds(text):
    # type: (str) -> int
    if not text.isdigit() or not 100 <= int(text) <= 10000:
        raise argparse.ArgumentTypeError("give a whole number from 100 to 10000")
    return int(text)


def _key(text):
    # type: (str) -> str
    if not re.match(r"\s*(emp_[0-9a-f]+)?\s*$", text):
        raise argparse.ArgumentTypeError("give what `empathos keys create` printed, from emp_ on")
    return text.strip()


def _certificate(path):
    # type: (str) -> bytes
    """The first in the file, which is the server's own if a chain follows it."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            found = re.search(
                b"(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", file.read()
            )
        if found:
            return ssl.PEM_cert_to_DER_cert(str(found.group().decode("ascii")))
    except EnvironmentError as error:
        raise argparse.ArgumentTypeError("cannot read %s: %s" % (path, error.strerror))
    raise argparse.ArgumentTypeError("give the PEM file that the server has as --tls-cert")


def is_this_computer(server):
    # type: (str) -> bool
    host = r"localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]"
    return bool(re.match(r"(?i)\w+://(%s)(:\d+)?(/|$)" % host, server))


class Flags(argparse.ArgumentParser):
    def parse(self, arguments):
        # type: (list[str]) -> argparse.Namespace
        options = self.parse_args(arguments)
        is_plain = options.server.lower().startswith(("http:", "ws:"))
        if is_plain and options.certificate:
            self.error("--certificate needs a --server that begins with https://")
        if is_plain and not (options.allow_plain_http or is_this_computer(options.server)):
            self.error(
                "%s would carry the key and people's voices unencrypted. Serve TLS "
                "(docs/access.md), and give https:// with --certificate; or, on a network that "
                "you trust, add --allow-plain-http." % options.server
            )
        return options

    def setting(self, name, default, description, kind=str):
        # type: (str, str | None, str, Callable[[str], Any]) -> None
        default = _variable(name) or default
        self.add_argument("--" + name, default=default, type=kind, help=description)

    def switch(self, name, description):
        # type: (str, str) -> None
        default = _variable(name).lower() in ("1", "true", "yes", "on")
        self.add_argument("--" + name, action="store_true", default=default, help=description)


def _variable(name):
    # type: (str) -> str
    return os.environ.get("EMPATHOS_" + name.upper().replace("-", "_"), "")


def robot_flags(command, description):
    # type: (str, str) -> Flags
    """Those that the bridge and the doctor share."""
    flags = Flags("empathos " + command, description=description)
    flags.setting(
        "robot", "tcp://127.0.0.1:9559", "tcp://ADDRESS:9559, or tcps://ADDRESS:9503 on 2.9"
    )
    flags.setting("server", "http://127.0.0.1:8000", "the Empathos server")
    flags.setting("certificate", None, "the server's PEM file: no other is trusted", _certificate)
    flags.switch("allow-plain-http", "let http:// reach another computer, unencrypted")
    flags.setting("key", None, "a robot key, if the server is on another computer", _key)
    flags.setting("password", None, "of the robot's user nao, on NAOqi 2.9")
    flags.setting("listen", None, "tcp://ADDRESS:PORT on this computer, for the robot's audio")
    flags.setting("profile", "default", "default, children, or a YAML file of your own")
    flags.switch(
        "take-control",
        "switch Autonomous Life off meanwhile, and with it the robot's safeguard state; it slumps "
        "briefly",
    )
    flags.switch("typed-audio", "for another simulator, if it sends audio as Python bytes")
    return flags


def parse_options(arguments):
    # type: (list[str]) -> argparse.Namespace
    flags = robot_flags("bridge", "Drive a Pepper or a NAO.")
    flags.setting("session", None, "resume this conversation")
    flags.setting("persona", None, "a YAML file: who this robot is")
    flags.setting("activity", None, "to run with each visitor: a shipped one, or a YAML file")
    flags.setting("silence-ms", None, "the shortest silence that ends a turn", _milliseconds)
    flags.switch("no-gestures", "speak and light the eyes, but do not move")
    flags.switch("touch-only", "let only a touch of the head interrupt, and never a voice")
    flags.switch("wait", "keep trying if the robot or the server is not there at the start")
    return flags.parse(arguments)
