"""The bridge's flags. Each may also be the variable EMPATHOS_<NAME>."""

import argparse
import os


def parse_options(arguments):
    # type: (list[str]) -> argparse.Namespace
    parser = argparse.ArgumentParser("empathos bridge", description="Drive a Pepper or a NAO.")

    def setting(name, default, description):
        # type: (str, str | None, str) -> None
        default = os.environ.get("EMPATHOS_" + name.upper()) or default
        parser.add_argument("--" + name, default=default, help=description)

    def switch(name, description):
        # type: (str, str) -> None
        value = os.environ.get("EMPATHOS_" + name.upper().replace("-", "_"), "")
        default = value.lower() in ("1", "true", "yes", "on")
        parser.add_argument("--" + name, action="store_true", default=default, help=description)

    setting("robot", "tcp://127.0.0.1:9559", "tcp://ADDRESS:9559, or tcps://ADDRESS:9503 on 2.9")
    setting("server", "http://127.0.0.1:8000", "the Empathos server")
    setting("session", None, "resume this conversation")
    setting("password", None, "of the robot's user nao, on NAOqi 2.9")
    setting("listen", None, "tcp://ADDRESS:PORT on this computer, where the robot sends its audio")
    switch("no-gestures", "speak and light the eyes, but do not move")
    switch("typed-audio", "for another simulator, if it sends audio as Python bytes")
    return parser.parse_args(arguments)
